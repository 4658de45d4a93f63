import { describe, expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { textUpdate } from "../support/telegram/index.ts";
import { useStack } from "../support/use-stack.ts";

const app = useStack();
const messagesOf = async (id, query = "") => (await app.api(`/conversations/${id}/messages${query}`)).json();

describe("the message routes", () => {
  test("take a message and list the dialogue without its tool work", async () => {
    app.model.steps([call("ls")], "Nothing there.");
    expect((await app.api("/conversations/first/messages", { body: { text: "Any files?" } })).status).toBe(202);
    await app.settled();
    expect((await messagesOf("first")).messages).toMatchObject([
      { role: "user", text: "Any files?" },
      { role: "assistant", text: "Nothing there." },
    ]);
    expect((await messagesOf("other")).messages).toEqual([]);
  });

  test("page backwards", async () => {
    await app.api("/conversations/paged/messages", { body: { text: "one" } });
    await app.settled();
    const newest = await messagesOf("paged", "?limit=1");
    const older = await messagesOf("paged", `?limit=1&before=${newest.before}`);
    expect([older, newest].map(({ messages }) => messages[0].text)).toEqual(["one", "Echo: one"]);
  });

  test("take a message once for each Idempotency-Key", async () => {
    const request = { body: { text: "pay" }, headers: { "Idempotency-Key": "k1" } };
    await app.api("/conversations/retry/messages", request);
    await app.api("/conversations/retry/messages", request);
    await app.settled();
    expect((await messagesOf("retry")).messages).toHaveLength(2);
  });

  test("share notes between one person's conversations", async () => {
    app.model.steps([call("remember", { note: "Likes oolong" })]);
    await app.api("/conversations/a/messages", { body: { text: "Remember" } });
    await app.settled();
    await app.api("/conversations/b/messages", { body: { text: "What do I like?" } });
    await app.settled();
    expect(app.model.requests.at(-1).raw).toContain("Likes oolong");
  });

  test("refuse a wrong token and bad bodies, naming the cause", async () => {
    const post = (body, token) => app.api("/conversations/x/messages", { body, token });
    expect((await post({ text: "hi" }, "wrong")).status).toBe(401);
    expect((await app.api("/conversations/x/messages", { token: "wrong" })).status).toBe(401);
    const blank = await post({ text: " " });
    expect([blank.status, (await blank.json()).error]).toEqual([400, expect.stringContaining("text")]);
    expect((await post({ text: "x".repeat(100_001) })).status).toBe(400);
    expect((await post({ text: "x".repeat(2_000_000) })).status).toBe(413);
  });
});

describe("settings", () => {
  test("/api/inngest in dev mode refuses browsers and tunnels", async () => {
    for (const headers of [{ Origin: "https://example.com" }, { "X-Forwarded-For": "203.0.113.9" }]) {
      expect((await app.fetch("/api/inngest", { method: "POST", headers, body: "{}" })).status).toBe(401);
    }
  });

  test("trial mode admits anyone", async () => {
    await app.restart({ ACCESS_MODE: "trial" });
    await app.say(987_654, "hello");
    await app.settled();
    expect(app.telegram.textsIn(987_654)).toContain("Echo: hello");
  });

  test("a route without its secret is off", async () => {
    await app.restart({ ADMIN_TOKEN: "", TELEGRAM_WEBHOOK_SECRET: "" });
    expect((await app.fetch("/health")).status).toBe(200);
    expect((await app.webhook(textUpdate(app.newChat(), "hi"), "")).status).toBe(401);
    expect((await app.api("/conversations/x/messages", { token: "undefined" })).status).toBe(401);
  });

  test("a bad setting is named, without its value, and updates are kept for later", async () => {
    await app.restart({ MID_TURN: "sideways" });
    const health = await app.fetch("/health");
    const body = await health.text();
    expect(health.status).toBe(503);
    expect(body).toContain("MID_TURN must be one of: steer, restart");
    expect(body).not.toContain("sideways");
    expect((await app.webhook(textUpdate(app.newChat(), "hi"))).status).toBe(503);
  });

  test("a deployed Worker checks signatures and ignores INNGEST_DEV", async () => {
    await app.restart({
      TEST_AS_DEPLOYED: "1",
      INNGEST_EVENT_KEY: "event-key",
      INNGEST_SIGNING_KEY: "signkey-test-0123abcd",
    });
    const unsigned = await app.fetch("/api/inngest?fnId=wasatch-send-reply&stepId=step", {
      method: "POST",
      body: JSON.stringify({ event: { name: "agent.reply.ready", data: {} }, steps: {}, ctx: { run_id: "x" } }),
    });
    expect(unsigned.status).toBe(401);
  });
});
