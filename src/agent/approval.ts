import type { Button } from "../store/schema/outbox.ts";
import { hasBeenShown } from "../store/transcript.ts";
import { NeedsPerson } from "../tools/consent.ts";
import type { PreparedCall } from "../tools/tool.ts";
import type { Prompt } from "./run.ts";
import type { HeldTurn } from "./scope.ts";

/** What a person has approved: this very call, or its tool for the rest of the conversation. */
export type Approved = "call" | "tool" | undefined;

/** The operator's list is the only reason to ask that "Always" can lift. */
class ListedTool extends NeedsPerson {}

/** Throws `NeedsPerson` if a call may not run unasked. Changes to persona files are caught where they are committed. */
export async function checkConsent(
  held: HeldTurn,
  tool: string,
  call: PreparedCall,
  approved: Approved,
): Promise<void> {
  if (approved === "call") return;
  if (held.consent.tainted) await checkAfterOutsideText(held, call);
  const isListed = [tool, ...call.traits].some((name) => held.services.config.APPROVAL_TOOLS.includes(name));
  if (isListed && !approved) throw new ListedTool("This needs your consent.");
}

async function checkAfterOutsideText(held: HeldTurn, { traits, url }: PreparedCall): Promise<void> {
  if (traits.includes("trigger")) throw new NeedsPerson("It would set up a trigger, after I read outside text.");
  if (traits.includes("erase")) throw new NeedsPerson("It would erase memory for good, after I read outside text.");
  // An address that the model made up could carry the conversation to whoever planted the text.
  const address = url?.replace(/^https?:\/\//i, "").replace(/\/$/, "");
  if (address && !(await hasBeenShown(held.services.db, held.conversation, address))) {
    throw new NeedsPerson("I read outside text, and this address is in neither that nor your messages.");
  }
}

/** Exact, with invisible characters spelled out, so that what is approved is what was read. */
function showArguments(args: unknown): string {
  const spell = (text: string): string =>
    text
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join("");
  return JSON.stringify(args, null, 2).replace(/[\p{Cf}\p{Zl}\p{Zp}]/gu, spell);
}

export function promptFor(id: string, tool: string, args: unknown, need: NeedsPerson): Prompt {
  const { message, options } = need;
  if (options) {
    return {
      text: message,
      buttons: options.map((label, index): Button => ({ label, command: `/answer ${id} ${index + 1}` })),
    };
  }
  return {
    text: `May I run \`${tool}\`? ${message}\n\n\`\`\`json\n${showArguments(args)}\n\`\`\``,
    buttons: [
      { label: "Approve", command: `/approve ${id}` },
      ...(need instanceof ListedTool
        ? [{ label: "Always in this conversation", command: `/approve ${id} always` }]
        : []),
      { label: "Deny", command: `/deny ${id}` },
    ],
  };
}
