import type { Services } from "../services.ts";
import { type Gauge, selectGauges } from "../store/usage.ts";
import { limitsFor, type NamedLimit, toUsd, withLimits } from "./limits.ts";

export interface LimitReport extends Pick<NamedLimit, "name" | "title" | "resetsAt"> {
  unit: "messages" | "usd" | "executions";
  used: number;
  allowed: number;
}

export function reportOf({
  name,
  title,
  resetsAt,
  unit,
  used,
  allowed,
}: NamedLimit & Omit<Gauge, "held">): LimitReport {
  const amounts =
    unit === "micros" ? { unit: "usd" as const, used: toUsd(used), allowed: toUsd(allowed) } : { unit, used, allowed };
  return { name, title, resetsAt, ...amounts };
}

/** The account's own limits. The deployment's budgets add up other people's use, so only an owner is shown them. */
export async function usageOf(
  { db, config }: Services,
  accountId: string,
  withBudgets = false,
): Promise<LimitReport[]> {
  const limits = limitsFor(config, accountId).filter(({ setting }) => withBudgets || !setting);
  return withLimits(limits, await selectGauges(db, accountId, limits)).map(reportOf);
}
