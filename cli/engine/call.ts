import { messageOf } from "../../src/log.ts";
import { type FunctionConfig, type Op, opsSchema } from "./protocol.ts";
import type { Run } from "./runs.ts";

/** The step id under which the app is asked to find, and run, whatever comes next. */
export const DISCOVERY = "step";

export interface Outcome {
  ops: Op[];
  /** The request or the function itself failed, outside any step. */
  error?: unknown;
  retriable: boolean;
  retryAfterMs?: number;
}

/** One request to the app's `/api/inngest`. */
export async function callApp(
  config: FunctionConfig,
  run: Run,
  stepId: string,
  attempt: number,
  signal: AbortSignal,
): Promise<Outcome> {
  const { runtime, retries } = config.steps.step;
  const url = new URL(runtime.url);
  url.searchParams.set("stepId", stepId);
  const stack = Object.keys(run.steps);
  const ctx = {
    run_id: run.id,
    fn_id: run.functionId,
    qi_id: stepId,
    attempt,
    max_attempts: retries.attempts + 1,
    stack: { stack, current: stack.length },
  };
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Inngest-Server-Kind": "dev" },
      body: JSON.stringify({ version: 2, event: run.event, events: [run.event], steps: run.steps, ctx }),
      signal,
    });
    body = await response.json();
  } catch (error) {
    return { ops: [], error: { name: "Error", message: messageOf(error) }, retriable: true };
  }
  const retryAfter = response.headers.get("Retry-After");
  const retry = {
    retriable: response.headers.get("X-Inngest-No-Retry") !== "true",
    retryAfterMs: retryAfter
      ? Math.max(1000, Number(retryAfter) * 1000 || Date.parse(retryAfter) - Date.now())
      : undefined,
  };
  if (response.status === 206) return { ...retry, ops: opsSchema.parse(body) };
  if (response.ok) return { ...retry, ops: [{ op: "RunComplete", id: DISCOVERY, data: body }] };
  return { ...retry, ops: [], error: body };
}
