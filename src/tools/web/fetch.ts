import { z } from "zod";
import { type GuardedFetch, NetworkError } from "../../network/fetch.ts";
import { head, quoted } from "../../text.ts";
import { defineTool, ToolError } from "../tool.ts";
import { readResponse } from "./response.ts";

const MAX_CHARS = 50_000;

const HEADERS = {
  "User-Agent": "Mozilla/5.0 (compatible; Wasatch)",
  Accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
};

export const webFetch = defineTool({
  name: "web_fetch",
  description: `Fetch a public URL. Returns a page's readable part as Markdown, a PDF's text, and JSON or text as it is, up to ${MAX_CHARS} characters at a time.`,
  parameters: z.object({
    url: z.string().max(8192).describe("A full http or https URL"),
    offset: z.int().min(0).optional().describe("Characters to skip, to read on"),
  }),
  pace: "slow",
  timeoutMs: 30_000,
  status: ({ url }) => `Reading ${URL.parse(url)?.host ?? "a page"}`,
  url: ({ url }) => url,
  async run({ url, offset = 0 }, fetch: GuardedFetch, { signal }) {
    const response = await fetch(url, { headers: HEADERS, signal }).catch((error: unknown) => {
      throw error instanceof NetworkError ? new ToolError(error.message) : error;
    });
    const { text, isCut } = await readResponse(response, signal);
    if (offset > 0 && offset >= text.length)
      throw new ToolError(`Offset ${offset} is past the end: there are ${text.length} characters.`);
    const shown = head(text.slice(offset), MAX_CHARS);
    const end = offset + shown.length;
    const lines = [
      `HTTP ${response.status} ${response.url}`,
      shown ? quoted(shown, "the web") : "[There is no text. The page may need JavaScript.]",
      end < text.length && `[Characters ${offset}-${end} of ${text.length}. Use offset=${end} to read on.]`,
      isCut && "[This is too large to read whole, so its end is left out.]",
    ];
    return { text: lines.filter(Boolean).join("\n"), isError: !response.ok, outside: "read" };
  },
});
