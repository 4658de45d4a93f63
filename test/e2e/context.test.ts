import { expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { useStack } from "../support/use-stack.ts";
import { createGate } from "../support/wait.ts";

const app = useStack({ CONTEXT_BUDGET_TOKENS: "12000" });
const isSummary = ({ tools }) => tools.length === 0;
const FILLER = "lorem ipsum ".repeat(330);

/** Talks until the model has been asked for a summary. */
async function growUntilSummary(chat) {
  while (!app.model.requests.some(isSummary)) {
    await app.ask(chat, FILLER);
    expect(app.model.requests.length).toBeLessThan(30);
  }
}

test("a turn that overflows is cut down and finishes, with the request kept and no step spent", async () => {
  const chat = app.newChat();
  const paths = Array.from({ length: 12 }, (_, index) => `file-${index}.txt`);
  await app.tools(chat, ...paths.map((path) => call("write", { path, content: "x" })));
  await app.tools(chat, call("write", { path: "big.txt", content: `${"y".repeat(99)}\n`.repeat(400) }));
  await app.sql(
    "UPDATE files SET (blob, size) = (SELECT blob, size FROM files WHERE path = 'big.txt') WHERE path LIKE 'file-%'",
  );
  await app.settled();
  app.model.script = (request) => {
    if (request.raw.length > 200_000) return { overflow: true };
    return request.results.length > 0 || isSummary(request)
      ? "All read."
      : { calls: paths.map((path) => call("read", { path })) };
  };
  expect(await app.ask(chat, "The code word is juniper; read these twelve files")).toBe("All read.");
  const final = app.model.requests.findLast((request) => !isSummary(request));
  expect(app.model.requests.some(({ raw }) => raw.length > 200_000)).toBe(true);
  expect(final.asked).toContain("juniper");
  expect(final.results).toHaveLength(12);
  const stored = await app.sql(
    "SELECT body ->> 'iteration' AS iteration FROM transcript WHERE body LIKE '%All read.%' AND slot LIKE 'assistant%'",
  );
  expect(stored).toEqual([{ iteration: 2 }]);
  await app.settled();
});

test("a summary is made after the reply, replaces old messages in requests, and leaves the transcript whole", async () => {
  const chat = app.newChat();
  const gate = createGate();
  app.model.script = (request) => (isSummary(request) ? gate.wait().then(() => "SUMMARY: locker 4417") : "OK.");
  await app.ask(chat, "my locker is 4417");
  await growUntilSummary(chat);
  expect(await app.ask(chat, "Not kept waiting")).toBe("OK.");
  gate.open();
  await app.settled();
  expect(app.model.requests.find(isSummary).raw).toContain("my locker is 4417");
  await app.ask(chat, "And now?");
  const { raw } = app.model.requests.findLast((request) => !isSummary(request));
  expect(raw).toContain("SUMMARY: locker 4417");
  expect(raw).toContain("Not kept waiting");
  expect(raw).not.toContain("my locker is 4417");
  expect(await app.sql("SELECT id FROM transcript WHERE body LIKE '%my locker is 4417%'")).toHaveLength(1);
  await app.settled();
});

test.each([
  ["empty", {}],
  ["refused", { status: 529 }],
])("a summary that is %s discards nothing, and a later one succeeds", async (_, failure) => {
  app.expectFaults();
  const chat = app.newChat();
  app.model.script = (request) => (isSummary(request) ? failure : "OK.");
  await app.ask(chat, "my code is 9021");
  await growUntilSummary(chat);
  await app.settled();
  app.model.script = (request) => (isSummary(request) ? "SUMMARY: code 9021" : "OK.");
  const ordinary = () => app.model.requests.findLast((request) => !isSummary(request)).raw;
  await app.ask(chat, "Still there?");
  expect(ordinary()).toContain("my code is 9021");
  await app.settled();
  await app.ask(chat, "And now?");
  expect(ordinary()).toContain("SUMMARY: code 9021");
  expect(new Set(app.telegram.textsIn(chat))).toEqual(new Set(["OK."]));
});

test("stored reasoning that the provider comes to refuse is left out, for good", async () => {
  const chat = app.newChat();
  app.model.script = () => ({ thinking: "OLD-THOUGHT", text: "One." });
  await app.ask(chat, "first");
  app.model.script = ({ raw }) =>
    raw.includes("OLD-THOUGHT") ? { status: 400, message: "Invalid signature" } : "Fine.";
  expect([await app.ask(chat, "second"), await app.ask(chat, "third")]).toEqual(["Fine.", "Fine."]);
  expect(app.model.requests).toHaveLength(4);
});
