import { z } from "zod";
import { defineTool, type ToolOutput } from "../tool.ts";

export const recall = defineTool({
  name: "recall",
  description:
    "Search your notes and all past conversations, including what is no longer shown to you. Returns dated passages, best first.",
  parameters: z.object({
    query: z.string().trim().min(1).max(300).describe("A few distinctive words, as they were said"),
  }),
  status: () => "Searching my memory",
  run: ({ query }, search: (query: string) => Promise<ToolOutput>) => search(query),
});
