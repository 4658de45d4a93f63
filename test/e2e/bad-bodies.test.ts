import { createHmac } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { splitRoute } from "../../src/http/api/contract/endpoint.ts";
import { CONTRACT } from "../../src/http/api/contract/index.ts";
import { SIGNING_SECRET } from "../support/slack/index.ts";
import { useSlack } from "../support/slack/use-slack.ts";
import { ADMIN_TOKEN } from "../support/stack.ts";
import { WEBHOOK_SECRET } from "../support/telegram/index.ts";
import { bearer } from "../support/web.ts";

const { app } = await useSlack();

const BODIES = {
  oversized: JSON.stringify({ text: "x".repeat(5_000_000) }),
  "deeply nested": `{"text":${"[".repeat(40_000)}${"]".repeat(40_000)}}`,
  "cut off": '{"text": "hel',
};

const jsonRoutes = Object.entries(CONTRACT)
  .filter(([, { body }]) => typeof body === "object")
  .map(([name]) => splitRoute(name))
  .map(([method, path]) => [method, `/api/v1${path.replace(/:\w+/g, "1")}`]);

/** With every credential, so that it is the body that is refused. An oversized one must be refused by its start. */
async function post(method, path, body) {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", SIGNING_SECRET).update(`v0:${timestamp}:${body}`).digest("hex");
  const headers = {
    Authorization: `Bearer ${ADMIN_TOKEN}`,
    "Content-Type": "application/json",
    "X-Telegram-Bot-Api-Secret-Token": WEBHOOK_SECRET,
    "X-Slack-Request-Timestamp": timestamp,
    "X-Slack-Signature": `v0=${signature}`,
    Origin: app.url,
    "Content-Length": body.length,
  };
  const outgoing = request(app.url + path, { method, headers, agent: false });
  outgoing.write(body === BODIES.oversized ? body.slice(0, 1000) : body);
  const [{ statusCode: status }] = await once(outgoing, "response");
  outgoing.on("error", () => {}).destroy();
  return { status };
}

test.each(Object.entries(BODIES))("a body that is %s gets a 4xx on every route that parses one", async (_, body) => {
  const others = ["/webhooks/telegram", "/webhooks/slack"].map((path) => ["POST", path]);
  expect(jsonRoutes.length).toBeGreaterThan(8);
  const accepted = [];
  for (const [method, path] of [...jsonRoutes, ...others]) {
    const { status } = await post(method, path, body);
    if (status < 400 || status >= 500 || status === 401) accepted.push(`${method} ${path}: ${status}`);
  }
  expect(accepted).toEqual([]);
  expect(app.model.requests).toEqual([]);
});

test("a user's webhook, which takes any text and parses none, refuses what is oversized", async () => {
  const { url } = await bearer(app, ADMIN_TOKEN).json("POST", "/webhooks", { instruction: "Look" });
  expect((await post("POST", new URL(url).pathname, BODIES.oversized)).status).toBe(413);
});
