import { z } from "zod";
import { MAX_NOTE_CHARS } from "../../memory/daily-log.ts";
import { defineTool } from "../tool.ts";

export const remember = defineTool({
  name: "remember",
  description: "Save a short note that will be known in every later conversation: a fact, a preference or a decision.",
  parameters: z.object({ note: z.string().trim().min(1).max(MAX_NOTE_CHARS) }),
  status: () => "Making a note",
  async run({ note }, save: (text: string, dedupeKey: string) => Promise<void>, call) {
    await save(note, call.key);
    return "Noted.";
  },
});
