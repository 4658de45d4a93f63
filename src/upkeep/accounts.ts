import { ALERTS_CHORE } from "../ledger/alerts.ts";
import { DAY_MS } from "../ledger/limits.ts";
import { finishErasure, STRAGGLERS_MS } from "../personal-data/erase.ts";
import { selectOwners } from "../store/accounts.ts";
import { markTold, selectUntoldAlerts } from "../store/alerts.ts";
import { removeArchives, selectExpiredArchives } from "../store/archives.ts";
import { atomically } from "../store/database.ts";
import { selectErasedBefore } from "../store/erasure.ts";
import { forgetLedgerBefore, settleAbandoned } from "../store/ledger.ts";
import { countUsage } from "../store/usage.ts";
import type { Chore } from "./chore.ts";
import { tell } from "./tell.ts";
import { trialExpiry } from "./trials.ts";

const LEDGER_KEPT_MS = 90 * DAY_MS;

/** Also counts the heartbeat's own execution. */
const ledger: Chore = {
  name: "ledger",
  async sweep({ db }) {
    await atomically(db, [
      ...settleAbandoned(db),
      forgetLedgerBefore(db, Date.now() - LEDGER_KEPT_MS),
      countUsage(db, { executions: 1 }),
    ]);
    return [];
  },
};

/** The ledger asks for this at once. The sweep only catches an alert whose event was lost. */
const budgetAlerts: Chore = {
  name: ALERTS_CHORE,
  sweep: async ({ db }) => ((await selectUntoldAlerts(db)).length > 0 ? ["owners"] : []),
  async perform(services) {
    const { db, log } = services;
    const [alerts, owners] = await atomically(db, [selectUntoldAlerts(db), selectOwners(db)]);
    for (const { key, text } of alerts) {
      log.warn("budget.alert", { alert: key });
      for (const { id, address } of owners)
        await tell(services, address?.shared ? null : address, `alert-${key}-${id}`, text);
      await atomically(db, [markTold(db, key)]);
    }
  },
};

const erasures: Chore = {
  name: "erasure",
  sweep: async ({ db }) => (await selectErasedBefore(db, Date.now() - STRAGGLERS_MS)).map(({ id }) => id),
  perform: finishErasure,
};

const archives: Chore = {
  name: "archives",
  async sweep({ db, bucket }) {
    const expired = await selectExpiredArchives(db);
    const blobs = expired.flatMap(({ blob }) => blob ?? []);
    if (blobs.length > 0) await bucket.delete(blobs);
    if (expired.length > 0)
      await atomically(db, [
        removeArchives(
          db,
          expired.map(({ id }) => id),
        ),
      ]);
    return [];
  },
};

export const accountsChores: Chore[] = [ledger, budgetAlerts, trialExpiry, erasures, archives];
