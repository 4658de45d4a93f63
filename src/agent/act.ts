import { atomically } from "../store/database.ts";
import { callKey, callsOf, isKind } from "../store/entries.ts";
import { LeaseLostError, underLease } from "../store/lease.ts";
import { selectQuestionsFor } from "../store/questions.ts";
import { appendResult, appendStart, selectCallEntries } from "../store/transcript.ts";
import { selectSteering, selectUnheard } from "../store/turns.ts";
import { countUsage } from "../store/usage.ts";
import { cutMiddle, head } from "../text.ts";
import { NeedsPerson } from "../tools/consent.ts";
import type { ToolOutput } from "../tools/tool.ts";
import { UNFINISHED } from "./context/blocks.ts";
import { execute } from "./execute.ts";
import type { PlannedCall } from "./plan.ts";
import { LEASE_MARGIN_MS, type Run } from "./run.ts";
import { type HeldTurn, heldTurnOf, scopeQueries } from "./scope.ts";
import { askPerson, nextSliceMs, outcomeOf, reviewQuestion } from "./waiting.ts";

/** Tools cap their own output well below this, which only protects D1's row limit. */
const MAX_RESULT_CHARS = 200_000;

const SKIPPED: ToolOutput = {
  isError: true,
  text: "Not run: a new message arrived first. Read it, and call again if this is still wanted.",
};

export interface Acted {
  /** `delegated`: a task now exists, and its sub-agent will store the result. */
  outcome: "done" | "failed" | "delegated" | "waiting";
  /** How long to wait for a person before making the call again. */
  waitMs?: number;
  text?: string;
}

/** One step: runs one call and stores its result. `run` is the run that holds the call's turn. */
export async function act(run: Run, call: PlannedCall): Promise<Acted> {
  const { db } = run.services;
  const { sessionKey } = run;
  const id = callKey(call.ref);
  const [entries, steering, questions, turns, conversations, workspaces, accounts] = await underLease(
    db,
    { turnId: call.ref.turnId, holder: run.id },
    [
      selectCallEntries(db, sessionKey, call.ref),
      (run.parentKey ? selectUnheard : selectSteering)(db, sessionKey),
      selectQuestionsFor(db, sessionKey, id, call.name),
      ...scopeQueries(db, sessionKey),
      ...(call.once ? [appendStart(db, sessionKey, call.ref)] : []),
    ],
    call.timeoutMs + LEASE_MARGIN_MS,
  );
  const stored = entries.find(isKind("result"));
  if (stored) return { outcome: stored.body.isError ? "failed" : "done" };
  const held = heldTurnOf(run, [turns, conversations, workspaces, accounts]);
  const response = entries.find(isKind("assistant"));
  if (!held || !response) throw new LeaseLostError();
  if (entries.some(isKind("start"))) return record(run, held, call, UNFINISHED);

  const asked = questions.find((each) => each.id === id);
  const question = asked && (await reviewQuestion(held, asked));
  if (question && !question.decision) {
    // The step that asked may have died before its prompt was out.
    await run.audience.flush(held.conversation);
    return wait(held, call, nextSliceMs(question));
  }
  if (question && question.decision !== "approved" && question.decision !== "always")
    return record(run, held, call, outcomeOf(question, steering.length > 0));
  if (steering.length > 0) return record(run, held, call, SKIPPED);

  const args = callsOf(response.body)[call.ref.position]?.arguments;
  const startedAt = Date.now();
  const output = await execute(run, held, call, args, question ? "call" : questions.length > 0 ? "tool" : undefined);
  if (!(output instanceof NeedsPerson)) {
    return call.pace === "delegated" && !output.isError
      ? { outcome: "delegated" }
      : record(run, held, call, { ...output, ms: Date.now() - startedAt });
  }
  // `ask_user` on the operator's approval list has used up its one question.
  if (question) return record(run, held, call, { isError: true, text: "Ask this in your reply instead." });
  return wait(held, call, await askPerson(run, held, call, args, output));
}

async function wait({ services: { db }, account }: HeldTurn, call: PlannedCall, waitMs: number): Promise<Acted> {
  // The wait and the call's next step. A delegated call is made by a child, whose run and step count too.
  await atomically(db, [countUsage(db, { accountId: account.id, executions: call.pace === "delegated" ? 4 : 2 })]);
  return { outcome: "waiting", waitMs };
}

async function record(run: Run, held: HeldTurn, call: PlannedCall, output: ToolOutput): Promise<Acted> {
  const { db, config } = run.services;
  const { files, prompt, ...result } = output;
  const text = cutMiddle(result.text, MAX_RESULT_CHARS / 2);
  const deliveries = run.audience.queue(held, { name: callKey(call.ref), files, prompt });
  await underLease(db, held.lease, [appendResult(db, run.sessionKey, call.ref, { ...result, text }), ...deliveries]);
  if (deliveries.length > 0) await run.audience.flush(held.conversation);
  return { outcome: result.isError ? "failed" : "done", text: config.TRACE_CONTENT ? head(text, 500) : undefined };
}
