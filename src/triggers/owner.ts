import type { Route } from "../events.ts";
import type { Services } from "../services.ts";
import type { Account } from "../store/schema/accounts.ts";
import { countTriggers } from "../store/triggers.ts";
import { TriggerError } from "./times.ts";

/** Whose trigger it will be, and where its messages will go. */
export interface TriggerOwner {
  workspaceId: string;
  conversationKey: string;
  account: Pick<Account, "id" | "role">;
  askerId: string | null;
  route: Route;
}

/** The columns that schedules and webhooks share. Throws if there is no room for another. */
export async function claimRoom(
  { config, db }: Services,
  { account, route, ...owner }: TriggerOwner,
  dedupeKey?: string,
) {
  // Anyone can make more groups, so a trial's limit covers all of its workspaces.
  const [holder, id, most] =
    account.role === "trial"
      ? (["accountId", account.id, config.TRIAL_MAX_TRIGGERS] as const)
      : (["workspaceId", owner.workspaceId, config.MAX_TRIGGERS] as const);
  if ((await countTriggers(db, holder, id, dedupeKey)) >= most) {
    const who = holder === "accountId" ? "This trial" : "This workspace";
    throw new TriggerError(`${who} already has ${most} schedules and webhooks, which is its limit. Remove one first.`);
  }
  // A later message must not be a reply or a reaction to the one that set the trigger up.
  const { messageId: _setUpBy, ...destination } = route.destination;
  return { ...owner, accountId: account.id, route: { ...route, destination } };
}
