import { z } from "zod";
import { FORGOTTEN } from "../../memory/redaction.ts";
import { type CallContext, defineTool } from "../tool.ts";

/** Anything shorter would be found, and lost, all over a conversation. One Chinese character is three bytes. */
const isSpecific = (text: string): boolean => Buffer.byteLength(text.replace(/[^\p{L}\p{N}]/gu, "")) >= 3;

const wording = z.string().trim().max(500).refine(isSpecific, "needs at least three letters or digits");

export const forget = defineTool({
  name: "forget",
  description:
    "Erase a fact for good from notes, memory files, schedules and all conversations, this one included. Only when the user asks. It matches text, not meaning, and afterwards you will not know the fact, so give every wording in this one call.",
  parameters: z.object({
    text: wording.describe("The shortest text that gives the fact away, such as a name or a code. Case is ignored."),
    variants: z.array(wording).max(20).optional().describe("Other spellings and wordings of it"),
  }),
  timeoutMs: 5 * 60_000,
  status: () => "Forgetting",
  traits: () => ["erase"],
  async run({ text, variants = [] }, erase: (wordings: string[], call: CallContext) => Promise<boolean>, call) {
    const done = `Erased; it now reads ${FORGOTTEN} wherever it stood. The user's other files and the chat app's own history are unchanged.`;
    const wordings = [text, ...variants].filter((each) => isSpecific(each.replaceAll(FORGOTTEN, "")));
    // The call's own arguments are erased last, so this is a repeat of a step that had finished.
    if (wordings.length === 0) return done;
    const found = await erase(wordings, call);
    return found ? done : "That text was stored nowhere. Use recall to see how the fact was worded.";
  },
});
