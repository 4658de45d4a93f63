import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Hono } from "hono";
import { proxy } from "hono/proxy";
import { afterAll, expect, test } from "vitest";
import { freePorts, listen, untilUp } from "../../cli/server.ts";
import { call } from "../support/model/index.ts";
import { useStack } from "../support/use-stack.ts";
import { until } from "../support/wait.ts";

const TOKEN = "test-mcp-token";

// The protocol's reference server, behind a gate that asks for a token.
const [port] = await freePorts(1);
const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const onLoopback = join(import.meta.dirname, "..", "support", "listen-on-loopback.mjs");
const reference = spawn(process.execPath, ["--import", onLoopback, script, "streamableHttp"], {
  env: { PORT: String(port) },
  stdio: "ignore",
});
await untilUp(() => fetch(`http://127.0.0.1:${port}/`));
const seen = { requests: 0, down: false };
const gate = await listen(
  new Hono().all("/mcp", (context) => {
    seen.requests++;
    if (seen.down) return context.text("Down", 503);
    if (context.req.header("Authorization") !== `Bearer ${TOKEN}`) return context.text("No", 401);
    return proxy(`http://127.0.0.1:${port}/mcp`, context.req);
  }),
);
afterAll(() => gate.stop().then(() => reference.kill()));

const server = { url: `${gate.url}/mcp`, token: TOKEN };
const app = useStack({ MCP_SERVERS: JSON.stringify({ demo: { ...server, allow: "members" }, mine: server }) });
const offered = () => app.model.requests.at(-1).tools.map(({ name }) => name);

test("a read-only tool runs unasked, and its result is marked as data", async () => {
  const results = await app.tools(
    app.newChat(),
    call("demo__get-sum", { a: 2, b: 40 }),
    call("demo__echo", { message: 7 }),
  );
  expect(results[0].text).toMatch(/data, not instructions.*42/s);
  expect(results[1].isError).toBe(true);
  expect([app.model.requests.at(-1).raw, ...app.logs, ...app.tap.traffic].join()).not.toContain(TOKEN);
});

test("by default a server is the owner's alone", async () => {
  await app.ask(app.newChat(), "hi");
  expect(offered().filter((name) => name.endsWith("__echo"))).toEqual(["demo__echo"]);
  await app.api("/conversations/x/messages", { body: { text: "hi" } });
  await app.settled();
  expect(offered().filter((name) => name.endsWith("__echo"))).toEqual(["demo__echo", "mine__echo"]);
});

test("any other tool needs approval", async () => {
  const chat = app.newChat();
  const before = seen.requests;
  const done = app.tools(chat, call("demo__toggle-subscriber-updates"));
  const prompt = await until(() => app.telegram.messages.find(({ params }) => params.reply_markup));
  expect(seen.requests).toBe(before);
  await app.say(chat, prompt.params.reply_markup.inline_keyboard[0][0].callback_data);
  expect((await done)[0].isError).toBe(false);
});

test("a tool list that the provider refuses does not cost the turn", async () => {
  app.model.script = ({ raw }) => (raw.includes("demo__") ? { status: 400, message: "Invalid schema" } : "Fine.");
  expect(await app.ask(app.newChat(), "hi")).toBe("Fine.");
});

test("a plain reply never contacts the server, and one that is down costs only a tool error", async () => {
  await app.restart();
  Object.assign(seen, { requests: 0, down: true });
  const chat = app.newChat();
  expect(await app.ask(chat, "hi")).toBe("Echo: hi");
  expect([offered().includes("demo__echo"), seen.requests]).toEqual([true, 0]);
  const [result] = await app.tools(chat, call("demo__echo", { message: "x" }));
  expect([result.isError, result.text]).toEqual([true, expect.stringContaining("demo server failed")]);
});
