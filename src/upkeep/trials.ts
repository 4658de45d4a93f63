import { DAY_MS, formatTime } from "../ledger/limits.ts";
import { eraseWorkspaces } from "../personal-data/erase.ts";
import type { Services } from "../services.ts";
import { ANONYMOUS, advanceExpiry, NO_EXPIRY, selectAccount, selectExpiriesDue } from "../store/accounts.ts";
import { writeThenRead } from "../store/database.ts";
import { handOverGroups, removeTriggersOf, selectWorkspaceIdsOf } from "../store/erasure.ts";
import type { Account } from "../store/schema/accounts.ts";
import type { Chore } from "./chore.ts";
import { tell } from "./tell.ts";

/** The grace period runs from the announcement, so a late heartbeat never shortens it. */
function announce(services: Services, account: Account): Promise<void> {
  const removeAt = Date.now() + Math.round(services.config.TRIAL_GRACE_DAYS * DAY_MS);
  const text = `Your trial has ended. Your conversations, memory and files will be deleted at ${formatTime(removeAt)}; until then, /export gives you a copy. To carry on, ask this assistant's owner for an invitation.`;
  const advance = advanceExpiry(services.db, account, { expiryStep: "remove", expiryDueAt: removeAt });
  return tell(services, account.blocked ? null : account.address, `expiry-${account.id}-${account.trialEndsAt}`, text, [
    advance,
  ]);
}

async function remove(services: Services, account: Account): Promise<void> {
  const { db } = services;
  const [own] = await writeThenRead(db, [handOverGroups(db, account.id)], [selectWorkspaceIdsOf(db, account.id)]);
  const ids = own.map(({ id }) => id);
  await eraseWorkspaces(services, ids, [
    advanceExpiry(db, account, { ...NO_EXPIRY, ...ANONYMOUS }),
    ...removeTriggersOf(db, account.id),
  ]);
}

export const trialExpiry: Chore = {
  name: "trial-expiry",
  sweep: async ({ db }) => (await selectExpiriesDue(db)).map(({ id }) => id),
  async perform(services, id) {
    const [account] = await selectAccount(services.db, id);
    if (!account?.expiryDueAt || account.expiryDueAt > Date.now()) return;
    await (account.expiryStep === "announce" ? announce : remove)(services, account);
  },
};
