import { describe, expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { textUpdate } from "../support/telegram/index.ts";
import { useStack } from "../support/use-stack.ts";
import { createGate, until } from "../support/wait.ts";

const write = (path) => call("write", { path, content: "x" });
const pathsIn = async (app, chat) =>
  (await app.sql("SELECT path FROM files WHERE workspace_id = ?", `telegram:${chat}`)).map(({ path }) => path);

describe("steering", () => {
  const app = useStack();

  test("a new message is seen before queued tools run, and finished work is kept", async () => {
    const chat = app.newChat();
    const gate = createGate();
    app.model.script = async ({ asked, results }) => {
      if (asked !== "Write both") return `Understood: ${asked}`;
      if (results.length === 0) return { calls: [write("first.txt")] };
      await gate.wait();
      return { calls: [write("second.txt")] };
    };
    await app.say(chat, "Write both");
    await gate.reached;
    await app.say(chat, "No, only the first");
    gate.open();
    await app.settled();
    expect(app.telegram.textsIn(chat)).toEqual(["Understood: No, only the first"]);
    expect(await pathsIn(app, chat)).toEqual(["first.txt"]);
    const results = app.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringContaining("first.txt"),
      expect.stringContaining("Not run"),
    ]);
  });

  test("messages that arrive during the final answer get one of their own, in order", async () => {
    const chat = app.newChat();
    const gate = createGate();
    app.model.script = async ({ asked }) => gate.wait().then(() => `Echo: ${asked}`);
    await app.say(chat, "one");
    await gate.reached;
    await app.say(chat, "two");
    await app.say(chat, "three");
    gate.open();
    await app.settled();
    expect(app.telegram.textsIn(chat)).toEqual(["Echo: one", "Echo: three"]);
    expect(app.model.requests.at(-1).messages.map(({ text }) => text.split("\n").at(-1))).toEqual([
      "one",
      "Echo: one",
      "two",
      "three",
    ]);
  });

  test("a message whose file is still downloading is waited for", async () => {
    const chat = app.newChat();
    const [thinking, downloading] = [createGate(), createGate()];
    app.telegram.intercept = (method) => (method === "download" ? downloading.wait() : undefined);
    app.model.script = ({ asked }) =>
      asked === "Work" ? thinking.wait().then(() => ({ calls: [write("a.txt")] })) : "Seen.";
    await app.say(chat, "Work");
    await thinking.reached;
    await app.say(chat, undefined, { document: { ...app.telegram.host("text"), file_name: "b.txt" } });
    await downloading.reached;
    thinking.open();
    await until(
      async () =>
        (
          await app.sql(
            "SELECT 1 FROM transcript WHERE conversation_key = ? AND slot LIKE 'result%'",
            `telegram-${chat}`,
          )
        ).length,
    );
    downloading.open();
    await app.settled();
    expect([app.telegram.textsIn(chat), app.model.requests.length]).toEqual([["Seen."], 2]);
  });

  test("/stop ends a model stream and its sub-agent's, and a redelivery of it hits no later turn", async () => {
    const chat = app.newChat();
    const gate = createGate();
    app.model.script = async ({ asked, isSubAgent }) => {
      if (isSubAgent) return { text: "word ".repeat(600), streamMs: 600_000 };
      return asked === "Work"
        ? { calls: [write("kept.txt"), call("delegate_task", { task: "Talk" })] }
        : gate.wait().then(() => "Hi.");
    };
    await app.say(chat, "Work");
    const child = await until(() => app.model.requests.find(({ isSubAgent }) => isSubAgent));
    const stop = textUpdate(chat, "/stop");
    await app.webhook(stop);
    await until(() => child.aborted);
    await app.settled();

    await app.say(chat, "Hello");
    await gate.reached;
    await app.webhook(stop);
    gate.open();
    await app.settled();
    expect(app.telegram.textsIn(chat)).toEqual([expect.stringMatching(/^Stopped/), "Hi."]);
    expect(await pathsIn(app, chat)).toEqual(["kept.txt"]);
  });
});

describe("MID_TURN=restart", () => {
  const app = useStack({ MID_TURN: "restart" });

  test.each([
    ["answer", "Stale answer"],
    ["tool call", { calls: [write("stale.txt")] }],
  ])("a new message starts afresh, and the old run's %s is fenced off", async (_, stale) => {
    const chat = app.newChat();
    const gate = createGate();
    app.model.script = async ({ asked }) => (asked === "old" ? gate.wait().then(() => stale) : "Fresh answer");
    await app.say(chat, "old");
    await gate.reached;
    expect(await app.ask(chat, "new")).toBe("Fresh answer");
    gate.open();
    await app.settled();
    expect(app.telegram.textsIn(chat)).toEqual(["Fresh answer"]);
    expect(await pathsIn(app, chat)).toEqual([]);
    await app.ask(chat, "next");
    expect(app.model.requests.at(-1).raw).not.toMatch(/stale/i);
  });
});

describe("in a group", () => {
  const app = useStack({ TELEGRAM_ALLOWED_CHATS: "-700" });

  test("another person's message gets its own turn, on their own account", async () => {
    const gate = createGate();
    const sayAs = (id, text) =>
      app.say(-700, `@wasatch_test_bot ${text}`, { from: { id, is_bot: false, first_name: "Ada" } });
    app.model.script = ({ results }) =>
      app.model.requests.length === 1 ? gate.wait().then(() => ({ calls: [write("a.txt")] })) : `${results.length}`;
    await sayAs(1, "first");
    await gate.reached;
    await sayAs(2, "second");
    gate.open();
    expect(await app.replies(-700, 2)).toEqual(["1", "0"]);
    expect(await app.sql("SELECT account_id FROM turns")).toEqual([
      { account_id: "telegram:1" },
      { account_id: "telegram:2" },
    ]);
  });
});
