import { Hono } from "hono";
import { z } from "zod";
import { listen } from "../../cli/server.ts";

const KEY = "BSA-test-search-key";

const parameters = z.strictObject({
  q: z.string().min(1).max(400),
  count: z.coerce.number().int().min(1).max(20).default(20),
  freshness: z.enum(["pd", "pw", "pm", "py"]).optional(),
  result_filter: z.literal("web").optional(),
  text_decorations: z.stringbool().optional(),
});

/** Brave's web search. Set `brave.answer` to a function from a query to results, or to `{ status, code }`. */
export async function startFakeBrave() {
  const brave = { searches: [], answer: () => [] };
  const app = new Hono().get("/res/v1/web/search", (context) => {
    const fail = ({ status, code }) => context.json({ type: "ErrorResponse", error: { status, code } }, status);
    if (context.req.header("X-Subscription-Token") !== KEY)
      return fail({ status: 422, code: "SUBSCRIPTION_TOKEN_INVALID" });
    const { data } = parameters.safeParse(context.req.query());
    if (!data) return fail({ status: 422, code: "VALIDATION" });
    brave.searches.push(data);
    const results = brave.answer(data.q);
    if (results.code) return fail(results);
    return context.json({ type: "search", ...(results.length > 0 && { web: { type: "search", results } }) });
  });
  const server = await listen(app);
  return Object.assign(brave, server, { settings: { BRAVE_API_KEY: KEY, BRAVE_API_BASE: server.url } });
}
