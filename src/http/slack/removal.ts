import { isDeadToken } from "../../channels/slack/api.ts";
import { slackAccountId } from "../../channels/slack/ids.ts";
import { connectTo, findTeam } from "../../channels/slack/team.ts";
import { stopConversation } from "../../commands/stop.ts";
import type { Services } from "../../services.ts";
import { writeThenRead } from "../../store/database.ts";
import type { Installation } from "../../store/schema/slack.ts";
import { deleteInstallation, selectInstallation } from "../../store/slack-installations.ts";
import { endTriggers, selectBusyConversations } from "../../store/slack-removal.ts";

async function stillWorks(services: Services, installation: Installation, signal: AbortSignal): Promise<boolean> {
  const team = await findTeam(services, installation.teamId, installation, signal);
  try {
    return !!(team && (await (await connectTo(services, team, signal)).api("auth.test")));
  } catch (error) {
    if (isDeadToken(error)) return false;
    throw error;
  }
}

/** A team uninstalled the app or revoked its token, at some time `before`. */
export async function removeTeam(
  services: Services,
  { teamId, before }: { teamId: string; before: number },
  signal: AbortSignal,
): Promise<void> {
  const { db, log } = services;
  const [installation] = await selectInstallation(db, teamId);
  // Slack retries for minutes, by when the team may have installed the app again.
  if (installation && installation.createdAt >= before && (await stillWorks(services, installation, signal))) return;
  const accountId = slackAccountId(teamId);
  const busy = await writeThenRead(
    db,
    [deleteInstallation(db, teamId), ...endTriggers(db, accountId, "because the app was removed from Slack")],
    selectBusyConversations(db, accountId),
  );
  await Promise.all([...new Set(busy.flat().map(({ key }) => key))].map((key) => stopConversation(services, key)));
  log.info("slack.removed", { team: teamId });
}
