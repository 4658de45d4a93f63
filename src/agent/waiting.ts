import { callKey } from "../store/entries.ts";
import { selectWaiting } from "../store/inbox.ts";
import { underLease } from "../store/lease.ts";
import { addQuestion, decide } from "../store/questions.ts";
import type { Question } from "../store/schema/questions.ts";
import { clearStart } from "../store/transcript.ts";
import type { NeedsPerson } from "../tools/consent.ts";
import type { ToolOutput } from "../tools/tool.ts";
import { promptFor } from "./approval.ts";
import type { PlannedCall } from "./plan.ts";
import { LEASE_MARGIN_MS, type Run } from "./run.ts";
import type { HeldTurn } from "./scope.ts";

export const FIRST_SLICE_MS = 3000;
const SLICE_GROWTH = 4;

/**
 * Inngest misses an event sent before a wait is registered, so the run waits in slices and rereads the
 * question after each. They grow, which bounds the executions that a long wait costs.
 */
export function nextSliceMs({ createdAt, expiresAt }: Pick<Question, "createdAt" | "expiresAt">): number {
  const now = Date.now();
  const sliceMs = Math.min(Math.max(FIRST_SLICE_MS, (now - createdAt) * SLICE_GROWTH), expiresAt - now);
  return Math.max(1, Math.ceil(sliceMs / 1000)) * 1000;
}

/** Stores a question and its prompt together, and returns how long to wait at first. */
export async function askPerson(
  run: Run,
  held: HeldTurn,
  call: PlannedCall,
  args: unknown,
  need: NeedsPerson,
): Promise<number> {
  const { db, config } = run.services;
  const { conversation } = held;
  const id = callKey(call.ref);
  const timeoutMs = config.APPROVAL_TIMEOUT_SECONDS * 1000;
  const question = {
    id,
    conversationKey: conversation.parentKey ?? conversation.key,
    turnId: held.turn.id,
    tool: call.name,
    options: need.options,
    createdAt: Date.now(),
    expiresAt: Date.now() + timeoutMs,
  };
  const prompt = run.audience.queue(held, { name: `ask-${id}`, prompt: promptFor(id, call.name, args, need) });
  await underLease(
    db,
    held.lease,
    [addQuestion(db, question), clearStart(db, conversation.key, call.ref), ...prompt],
    timeoutMs + LEASE_MARGIN_MS,
  );
  await run.audience.flush(conversation);
  return nextSliceMs(question);
}

/** Closes a question that has timed out or that a new message has overtaken. A background task outlasts messages. */
export async function reviewQuestion(
  { services: { db }, conversation }: HeldTurn,
  question: Question,
): Promise<Question> {
  if (question.decision) return question;
  const isBackground = conversation.parentKey && !conversation.parentCall;
  const waiting = isBackground ? [] : await selectWaiting(db, question.conversationKey);
  const interrupted = waiting.some(({ body }) => body?.sender);
  if (!interrupted && Date.now() < question.expiresAt) return question;
  const [closed] = await decide(db, question.id, interrupted ? "interrupted" : "expired");
  // If a press won the race, the next slice finds it.
  return closed ?? question;
}

/** What the model is told of a question that ended without approval. `isSteered`: it is about to see a new message. */
export function outcomeOf({ decision, answer, options }: Question, isSteered: boolean): ToolOutput {
  if (decision === "answered") return { text: `The user chose: ${answer}` };
  if (decision === "interrupted" && !isSteered) {
    const text =
      "Not run: nobody has decided, and another message waits for this turn to end. Say what you need, and finish.";
    return { isError: true, text };
  }
  if (decision === "interrupted" && options) return { text: "The user replied with a message of their own." };
  if (decision === "interrupted")
    return { isError: true, text: "Not run: the user sent a message instead of approving." };
  if (decision === "denied")
    return { isError: true, text: "Not run: the user denied it. Do not try another way round." };
  return {
    isError: true,
    text: options ? "The user did not answer in time." : "Not run: nobody approved it in time, so it is denied.",
  };
}
