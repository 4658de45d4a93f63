import { type Inngest, type InngestFunction, NonRetriableError } from "inngest";
import { act } from "../agent/act.ts";
import { runTurn } from "../agent/loop.ts";
import type { Run } from "../agent/run.ts";
import { END, type Thought } from "../agent/think.ts";
import type { EventData } from "../events.ts";
import { accountConcurrency } from "../ledger/fairness.ts";
import type { Services } from "../services.ts";
import { createTask, findTaskParent } from "../store/tasks.ts";
import { parseEvent, SUB_AGENT_ID, startRun, stepsOf } from "./steps.ts";

const RETRIES = 1;

/** Makes sure that the task exists, or ends the run if the parent's call was refused or has to wait. */
async function arrive(run: Run, data: EventData<"agent.subagent.spawn">): Promise<Thought | undefined> {
  const { db } = run.services;
  if (data.task !== undefined) {
    const found = await findTaskParent(db, data.parentSessionKey);
    if (!found) throw new NonRetriableError("parentSessionKey must name a conversation that has had a turn");
    await createTask(db, { key: data.subSessionKey, body: { kind: "user", text: data.task }, ...found });
  } else if (data.call) {
    const asParent = { ...run, sessionKey: data.parentSessionKey, parentKey: undefined, id: data.call.holder };
    const { outcome, waitMs } = await act(asParent, { ...data.call, pace: "delegated", once: false });
    if (outcome !== "delegated") return { ...END, waitMs };
  }
  return undefined;
}

export function subAgent(client: Inngest, services: Services): InngestFunction.Any {
  return client.createFunction(
    {
      id: SUB_AGENT_ID,
      retries: RETRIES,
      concurrency: accountConcurrency(services.config),
      triggers: [{ event: "agent.subagent.spawn" }],
    },
    async (context) => {
      const data = parseEvent("agent.subagent.spawn", context.event.data);
      const run = { ...startRun(services, context, data.subSessionKey, RETRIES), parentKey: data.parentSessionKey };
      const { last, ...counts } = await runTurn(run, stepsOf(context, run), () => arrive(run, data));
      return { ...counts, model: last.model, response: last.text, waitMs: last.waitMs };
    },
  );
}
