import type { ToolCall } from "@earendil-works/pi-ai";
import type { CallRef } from "../events.ts";
import type { ToolResult } from "../store/entries.ts";
import { type Tool, ToolError } from "../tools/tool.ts";

const MAX_CALLS_PER_RESPONSE = 32;
const MAX_PARALLEL_CALLS = 8;

/** All that code outside a step knows of a call. It is a step's output, so it holds no arguments. */
export interface PlannedCall extends Pick<Tool, "name" | "pace" | "once" | "timeoutMs"> {
  ref: CallRef;
  /** Another call of its wave shows the status line. */
  quiet?: boolean;
}

export interface Plan {
  calls: PlannedCall[];
  /** Calls that cannot run get their result at once, and cost no step. */
  refused: { ref: CallRef; result: ToolResult }[];
}

export function findTool(tools: Tool[], name: string): Tool {
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool)
    throw new ToolError(`Unknown tool "${name}". The tools are: ${tools.map((each) => each.name).join(", ")}.`);
  return tool;
}

function check(tools: Tool[], call: ToolCall, position: number, cutOff: boolean): Tool {
  if (cutOff)
    throw new ToolError(
      "Not run: the response hit the output limit, so this call may be incomplete. Use smaller calls.",
    );
  if (position >= MAX_CALLS_PER_RESPONSE)
    throw new ToolError(`Not run: make at most ${MAX_CALLS_PER_RESPONSE} calls at a time.`);
  if (call.argumentsError) throw new ToolError(`Invalid arguments for ${call.name}: they are not valid JSON.`);
  const tool = findTool(tools, call.name);
  tool.prepare(call.arguments);
  return tool;
}

export function planCalls(
  tools: Tool[],
  response: Omit<CallRef, "position">,
  calls: { position: number; call: ToolCall }[],
  cutOff = false,
): Plan {
  const plan: Plan = { calls: [], refused: [] };
  for (const { position, call } of calls) {
    const ref = { ...response, position };
    try {
      const { name, pace, once, timeoutMs } = check(tools, call, position, cutOff);
      plan.calls.push({ ref, name, pace, once, timeoutMs });
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      plan.refused.push({ ref, result: { isError: true, text: error.message } });
    }
  }
  return plan;
}

/** Groups calls that may run together: neighbouring slow ones. A quick one runs alone, in its place. */
export function inWaves(calls: PlannedCall[]): PlannedCall[][] {
  const waves: PlannedCall[][] = [];
  for (const call of calls) {
    const wave = waves.at(-1);
    if (wave && wave.length < MAX_PARALLEL_CALLS && call.pace !== "quick" && wave[0]?.pace !== "quick")
      wave.push({ ...call, quiet: true });
    else waves.push([call]);
  }
  return waves;
}
