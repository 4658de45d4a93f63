import type { Services } from "../services.ts";
import { atomically } from "../store/database.ts";
import { attributeExecutions, selectGauges } from "../store/usage.ts";
import { limitsFor, type NamedLimit, withLimits } from "./limits.ts";

/** The heartbeat's run, and its one step. */
const EXECUTIONS_PER_CHORE = 2;

/**
 * Charges an account for a heartbeat chore that it is about to cause, such as a schedule's alarm. The charge comes
 * first, or any number could be queued. If a limit on executions is used up, returns that and charges nothing.
 */
export async function chargeChore({ db, config }: Services, accountId: string): Promise<NamedLimit | undefined> {
  const limits = limitsFor(config, accountId).filter(({ unit }) => unit === "executions");
  const [gauges] = await atomically(db, [
    selectGauges(db, accountId, limits),
    attributeExecutions(db, accountId, EXECUTIONS_PER_CHORE, limits),
  ]);
  return withLimits(limits, gauges).find(({ used, allowed }) => used >= allowed);
}
