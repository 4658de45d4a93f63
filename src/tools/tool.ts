import type { Tool as ToolSpec } from "@earendil-works/pi-ai";
import { z } from "zod";
import type { CallRef, Route } from "../events.ts";
import type { Services } from "../services.ts";
import type { OutgoingFile, ToolResult } from "../store/entries.ts";
import type { Account } from "../store/schema/accounts.ts";
import type { Conversation, Turn } from "../store/schema/conversations.ts";
import type { WorkspaceRow } from "../store/schema/workspaces.ts";
import type { Consent } from "./consent.ts";

/** A failure whose message is written for the model. */
export class ToolError extends Error {
  override name = "ToolError";
}

export interface ToolOutput extends ToolResult {
  /** Delivered to the conversation, in the same transaction as the result is stored. */
  files?: OutgoingFile[];
  /** Likewise, and never shown to a model. */
  prompt?: { text: string };
}

export interface CallContext {
  ref: CallRef;
  /** The same each time that this call is retried, and unique in the deployment. */
  key: string;
  /** Fires on a timeout or a stop. The work must end, not merely the wait. */
  signal: AbortSignal;
}

export interface ToolDefinition<Args, Handle> {
  name: string;
  description: string;
  parameters: z.ZodType<Args>;
  /**
   * `quick` calls run in order. Neighbouring `slow` ones, which must not depend on each other, run
   * as parallel steps. So does a `delegated` one, whose step invokes the sub-agent that `run` set up.
   */
  pace?: "quick" | "slow" | "delegated";
  /** Set if running it twice would do harm. An interrupted call is then reported, not repeated. */
  once?: boolean;
  timeoutMs?: number;
  /** Shown to the user while it runs, such as "Reading notes.md". */
  status(args: Args): string;
  /** Names besides its own by which `APPROVAL_TOOLS` can list the call. `trigger`: it sets one up. */
  traits?(args: Args): string[];
  /** The address that the call would fetch. */
  url?(args: Args): string;
  run(args: Args, handle: Handle, call: CallContext): Promise<ToolOutput | string>;
}

export interface PreparedCall {
  status: string;
  traits: string[];
  url?: string;
  run(call: CallContext): Promise<ToolOutput | string>;
}

/** A definition with its handle bound and its types erased, as the loop sees it. */
export interface Tool extends Required<Pick<ToolDefinition<unknown, unknown>, "name" | "pace" | "once" | "timeoutMs">> {
  /** Its schema is another server's, so a provider may refuse it. */
  remote?: boolean;
  spec(): ToolSpec;
  /** Checks arguments. Throws a `ToolError` that tells the model what to mend. */
  prepare(args: unknown): PreparedCall;
}

/** Whose turn it is. A toolset makes handles from this; tools themselves see only their handle. */
export interface Scope {
  services: Services;
  account: Account;
  workspace: WorkspaceRow;
  conversation: Conversation;
  turn: Turn;
  route: Route;
  consent: Consent;
}

export type Toolset = (scope: Scope) => Tool[] | Promise<Tool[]>;

export function defineTool<Args, Handle>(definition: ToolDefinition<Args, Handle>): (handle: Handle) => Tool {
  const { name, description, parameters, pace = "quick", once = false, timeoutMs = 60_000 } = definition;
  let spec: ToolSpec | undefined;
  return (handle) => ({
    name,
    pace,
    once,
    timeoutMs,
    spec() {
      spec ??= { name, description, parameters: jsonSchemaOf(parameters) };
      return spec;
    },
    prepare(args) {
      const parsed = parameters.safeParse(args);
      if (!parsed.success) throw new ToolError(`Invalid arguments for ${name}:\n${z.prettifyError(parsed.error)}`);
      return {
        status: definition.status(parsed.data),
        traits: definition.traits?.(parsed.data) ?? [],
        url: definition.url?.(parsed.data),
        run: (call) => definition.run(parsed.data, handle, call),
      };
    },
  });
}

function jsonSchemaOf(parameters: z.ZodType): object {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(parameters, { io: "input" });
  return schema;
}
