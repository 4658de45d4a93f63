import { channelFor } from "../../channels/index.ts";
import { eraseWorkspaces, SandboxUnreachableError } from "../../personal-data/erase.ts";
import { ANONYMOUS, updateAccount } from "../../store/accounts.ts";
import { removeTriggersOf, selectWorkspaceIdsOf } from "../../store/erasure.ts";
import { type Answer, type Command, type CommandContext, inDialect } from "../command.ts";

/** A button stays in the chat for good, and a slip of the thumb next month must not erase anything. */
const BUTTON_LIFETIME_MS = 10 * 60_000;

const ARGUMENT = /^(?:(?<reach>here|team)\s*)?(?:(?<decision>confirm|cancel)(?:\s+(?<askedAt>\d+))?)?$/;

type Reach = "own" | "here" | "team";

const WHOSE: Record<Reach, string> = {
  own: "your private",
  here: "this group's or channel's",
  team: "your whole team's",
};

/** Why the sender may not erase that from here, if they may not. */
async function objectionTo(
  reach: Reach,
  { services, origin, route, message, role }: CommandContext,
): Promise<string | undefined> {
  if (reach === "own") {
    return origin.shared
      ? "To erase your own data, send /delete in our private chat. To erase what is shared here, send `/delete here`."
      : undefined;
  }
  const inTeam = origin.accountId !== origin.personId;
  if (reach === "team" && !inTeam) return "There is no team here. To erase your own data, send /delete.";
  if (role === "owner" || (await channelFor(services, route.channel).isSteward?.(route, message.sender.id)))
    return undefined;
  return `Only ${inTeam ? "the person who installed me" : "an administrator of this group"} may erase what others share.`;
}

async function erase(reach: Reach, { services, origin, message }: CommandContext): Promise<string> {
  const { db, log } = services;
  const ids =
    reach === "team" ? (await selectWorkspaceIdsOf(db, origin.accountId)).map(({ id }) => id) : [origin.workspaceId];
  const { accountId, personId } = origin;
  const askerId = personId === accountId ? undefined : message.sender.id;
  const traces = [updateAccount(db, personId, ANONYMOUS), ...removeTriggersOf(db, accountId, askerId)];
  try {
    await eraseWorkspaces(services, ids, reach === "own" ? traces : []);
  } catch (error) {
    if (!(error instanceof SandboxUnreachableError)) throw error;
    log.warn("erasure.postponed", { cause: error.message });
    return "I could not reach the sandbox to remove it, so the rest is not erased either. Please try again in a few minutes.";
  }
  return `I have deleted ${WHOSE[reach]} conversations, memory, files and schedules. Only the count of what was used remains. Messages that the chat app itself shows are not mine to remove.`;
}

export const deleteData: Command = {
  name: "delete",
  description: "Erase your conversations, memory, files and schedules",
  alwaysAllowed: true,
  async run(context): Promise<Answer> {
    const say = (text: string): string => inDialect(channelFor(context.services, context.route.channel), text);
    const parts = ARGUMENT.exec(context.argument.toLowerCase())?.groups;
    if (!parts)
      return say(
        "Send /delete for your own data, `/delete here` for a group's or channel's, or `/delete team` for a Slack team's.",
      );
    if (parts.decision === "cancel") return "Nothing was deleted.";
    const isOwn = !parts.reach || (parts.reach === "here" && !context.origin.shared);
    const reach = isOwn ? "own" : (parts.reach as Reach);
    const objection = await objectionTo(reach, context);
    if (objection) return say(objection);

    const isStale = Date.now() - Number(parts.askedAt ?? Date.now()) > BUTTON_LIFETIME_MS;
    if (parts.decision === "confirm" && !isStale) return erase(reach, context);
    const confirm = isOwn ? "/delete confirm" : `/delete ${reach} confirm`;
    return {
      text: say(
        `This erases ${WHOSE[reach]} conversations, memory, files, schedules and sandbox, and cannot be undone.${isOwn ? " /export gives you a copy first." : ""} To go ahead, press the button or send \`${confirm}\`.`,
      ),
      buttons: [
        { label: "Delete everything", command: `${confirm} ${Date.now()}` },
        { label: "Cancel", command: "/delete cancel" },
      ],
    };
  },
};
