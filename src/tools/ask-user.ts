import { z } from "zod";
import { NeedsPerson } from "./consent.ts";
import { defineTool, type Toolset } from "./tool.ts";

const askUser = defineTool({
  name: "ask_user",
  description: "Ask the user something that you cannot go on without, and wait for the answer. Options become buttons.",
  parameters: z.object({
    question: z.string().trim().min(1).max(2000),
    options: z.array(z.string().trim().min(1).max(60)).max(8).optional(),
  }),
  status: () => "Asking",
  run: ({ question, options = [] }) => Promise.reject(new NeedsPerson(question, options)),
});

/** A sub-agent has nobody to ask: typed answers go to its parent. */
export const askTools: Toolset = ({ conversation }) => (conversation.parentKey ? [] : [askUser(undefined)]);
