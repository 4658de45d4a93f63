import { compact } from "../agent/context/compaction.ts";
import type { Run } from "../agent/run.ts";
import { AllowanceError } from "../allowance.ts";
import { sendText } from "../channels/delivery.ts";
import type { Route } from "../events.ts";

const OUTCOMES = {
  done: "The conversation is summarised.",
  needless: "I left the conversation as it is: there was nothing to summarise.",
  failed: "I could not write a summary, so the conversation is unchanged.",
};

/** Returns what to tell someone who asked. A failure changes nothing, and the next turn tries again. */
async function attempt(run: Run, accountId: string, force: boolean): Promise<string> {
  const { services, sessionKey } = run;
  try {
    return OUTCOMES[await compact(services, { sessionKey, accountId, force })];
  } catch (error) {
    if (error instanceof AllowanceError) return error.message;
    if (!run.isLastAttempt) throw error;
    services.log.warn("summary.failed", { cause: services.log.describe(error) });
    return OUTCOMES.failed;
  }
}

/** Summarises once the reply is out. `askedFrom` is where `/compact` was typed, if it was. */
export async function compactionStep(run: Run, accountId: string, askedFrom?: Route): Promise<void> {
  const outcome = await attempt(run, accountId, askedFrom !== undefined);
  if (askedFrom)
    await sendText(run.services, { sessionKey: run.sessionKey, route: askedFrom }, `compact-${run.id}`, outcome);
}
