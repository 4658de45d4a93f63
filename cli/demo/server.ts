import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { type Listening, listen } from "../server.ts";
import type { Settings } from "../settings.ts";
import { type DemoReply, demoReply } from "./script.ts";

const contentSchema = z.union([
  z.string(),
  z.array(z.object({ text: z.string().default("") })).transform((parts) => parts.map(({ text }) => text).join("\n")),
]);
const requestSchema = z.object({ messages: z.array(z.object({ role: z.string(), content: contentSchema.nullish() })) });

function deltasOf(reply: DemoReply): object[] {
  if ("text" in reply) return reply.text.split(/(?<=\s)/).map((content) => ({ content }));
  return reply.calls.map(({ name, args }, index) => ({
    tool_calls: [
      { index, id: `call_${randomUUID()}`, type: "function", function: { name, arguments: JSON.stringify(args) } },
    ],
  }));
}

/** Serves the demo over OpenAI's chat completions protocol, so that the Worker treats it as any other model. */
export async function startDemoModel(): Promise<Listening & { settings: Settings }> {
  const app = new Hono().post("/v1/chat/completions", async (context) => {
    const { messages } = requestSchema.parse(await context.req.json());
    const reply = demoReply(messages.map(({ role, content }) => ({ role, text: content ?? "" })));
    return streamSSE(context, async (stream) => {
      const write = (delta: object, finish_reason: string | null): Promise<void> =>
        stream.writeSSE({
          data: JSON.stringify({ id: "demo", model: "demo", choices: [{ index: 0, delta, finish_reason }] }),
        });
      for (const delta of deltasOf(reply)) await write(delta, null).then(() => stream.sleep(8));
      await write({}, "text" in reply ? "stop" : "tool_calls");
      await stream.writeSSE({ data: "[DONE]" });
    });
  });
  const server = await listen(app);
  const settings = {
    LLM_PROVIDER: "openai-compatible",
    LLM_BASE_URL: `${server.url}/v1`,
    AGENT_MODEL: "demo",
    CUSTOM_MODELS: JSON.stringify({ demo: { contextWindow: 200_000, price: { input: 0, output: 0 } } }),
  };
  return { ...server, settings };
}
