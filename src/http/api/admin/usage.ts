import type { z } from "zod";
import { DAY_MS, limitsFor, toUsd } from "../../../ledger/limits.ts";
import { reportOf } from "../../../ledger/report.ts";
import type { Services } from "../../../services.ts";
import { selectAlertsSince } from "../../../store/alerts.ts";
import { atomically } from "../../../store/database.ts";
import { selectTurnsByDay, selectUsageSince } from "../../../store/overview.ts";
import { dayOf, EVERYONE, monthOf } from "../../../store/usage.ts";
import type { adminContract } from "../contract/admin.ts";

type Usage = (typeof adminContract)["GET /admin/usage"];

const NO_TURNS = { turns: 0, failedTurns: 0, medianMs: null, p95Ms: null };

export async function usageByDay(
  { db, config }: Services,
  { days, accountId }: z.output<Usage["query"]>,
): Promise<z.output<Usage["response"]>> {
  const since = Date.parse(dayOf(Date.now())) - (days - 1) * DAY_MS;
  const [totals, turns, month, alerts] = await atomically(db, [
    selectUsageSince(db, accountId ?? EVERYONE, since),
    selectTurnsByDay(db, since, accountId),
    selectUsageSince(db, EVERYONE, Date.parse(monthOf(Date.now()))),
    selectAlertsSince(db, since),
  ]);
  const budgets = limitsFor(config, "")
    .filter(({ scope }) => scope === EVERYONE)
    .map((limit) => {
      const used = month.reduce((sum, row) => sum + (row.day >= limit.since ? row[limit.unit] : 0), 0);
      return reportOf({ ...limit, used, allowed: limit.forOthers ?? 0 });
    });
  return {
    days: Array.from({ length: days }, (_, index) => {
      const day = dayOf(since + index * DAY_MS);
      const { micros = 0, messages = 0, executions = 0 } = totals.find((row) => row.day === day) ?? {};
      return { day, usd: toUsd(micros), messages, executions, ...(turns.find((row) => row.day === day) ?? NO_TURNS) };
    }),
    budgets,
    alerts,
  };
}
