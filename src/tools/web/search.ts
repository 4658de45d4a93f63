import { z } from "zod";
import { head, quoted } from "../../text.ts";
import { defineTool } from "../tool.ts";

export const SEARCH_TIMEOUT_MS = 30_000;

const parameters = z.object({
  query: z.string().trim().min(1).max(400),
  count: z.int().min(1).max(20).default(8).describe("Number of results"),
  recency: z.enum(["day", "week", "month", "year"]).optional().describe("Only pages from the past day, week, …"),
});

interface Hit {
  title: string;
  url: string;
  description?: string | null;
  age?: string | null;
}

export type Search = (request: z.output<typeof parameters>, signal: AbortSignal) => Promise<Hit[]>;

export const webSearch = defineTool({
  name: "web_search",
  description: "Search the web. Returns titles, addresses and snippets; read a page with web_fetch.",
  parameters,
  pace: "slow",
  timeoutMs: SEARCH_TIMEOUT_MS,
  status: ({ query }) => `Searching for ${head(query, 60)}`,
  async run(request, search: Search, { signal }) {
    const hits = await search(request, signal);
    if (hits.length === 0) return "No results.";
    const entries = hits.map(({ title, url, description, age }, index) =>
      [`${index + 1}. ${title}${age ? ` (${age})` : ""}`, url, description].filter(Boolean).join("\n"),
    );
    return { text: quoted(entries.join("\n\n"), "a web search"), outside: "read" };
  },
});
