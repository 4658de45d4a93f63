import { afterEach, describe, expect, test } from "vitest";
import { holdLongConversation, SMALL_WINDOW } from "../support/long-conversation.ts";
import { call } from "../support/model/index.ts";
import { useStack } from "../support/use-stack.ts";
import { createGate, until } from "../support/wait.ts";

const app = useStack();

const HOUR_MS = 3_600_000;
const remember = (note) => call("remember", { note });
const writeMemory = (content) => call("write", { path: "MEMORY.md", content });
const memoryOf = async (chat) => (await app.tools(chat, call("read", { path: "MEMORY.md" })))[0].text.trim();
const notesOf = (chat) => app.sql("SELECT text, distilled FROM notes WHERE workspace_id = ?", `telegram:${chat}`);
const ended = () => [...app.tap.runs.values()].filter((run) => run.event?.data?.chore === "memory" && run.ended).length;
const begun = () => app.tap.events.filter(({ data }) => data.chore === "memory").length;
const finished = () => until(() => ended() === begun(), "distillations to end");

/** Runs a heartbeat and its distillations, and returns their model requests. */
async function beat(script) {
  const before = app.model.requests.length;
  app.model.script = script;
  await app.heartbeat();
  await finished();
  return app.model.requests.slice(before);
}

/** Runs `meanwhile` while the model is writing `answer`. */
async function beatAround(answer, meanwhile) {
  const gate = createGate();
  app.model.script = () => gate.wait().then(() => answer);
  await app.heartbeat();
  await gate.reached;
  await meanwhile();
  gate.open();
  await finished();
}

afterEach(() => app.sql("DELETE FROM notes"));

describe("an idle deployment", () => {
  test("asks no model and sends nothing in 48 hours of heartbeats", async () => {
    const chat = app.newChat();
    await app.ask(chat, "Hello");
    const beats = () => [...app.tap.runs.values()].filter((run) => run.functionId.endsWith("heartbeat") && run.ended);
    const before = beats().length;
    await Promise.all(Array.from({ length: 96 }, () => app.sendEvent("agent.heartbeat.requested")));
    await until(() => beats().length >= before + 96, "96 heartbeats");
    expect(begun()).toBe(0);
    expect(app.model.requests).toHaveLength(1);
    expect(app.telegram.messages).toHaveLength(1);
  });

  test("costs a heartbeat the same with 10,000 workspaces as with one", async () => {
    const cost = async () => {
      await app.meter({ d1: 0, r2: 0, rowsRead: 0 });
      expect(await beat(() => "Unasked")).toEqual([]);
      const { d1, r2, rowsRead } = await app.meter();
      return { d1, r2, rowsRead };
    };
    const few = await cost();
    const each = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) SELECT 'idle' || i";
    const now = Date.now();
    for (const statement of [
      `INSERT INTO accounts (id, role, created_at) ${each}, 'member', ${now} FROM n`,
      `INSERT INTO workspaces (id, account_id, shared, created_at) ${each}, 'idle' || i, 0, ${now} FROM n`,
      `INSERT INTO conversations (key, workspace_id, created_at) ${each}, 'idle' || i, ${now} FROM n`,
      `INSERT INTO distillations (workspace_id, succeeded_at, not_before, attempts) ${each}, 1, 0, 0 FROM n`,
      `INSERT INTO notes (workspace_id, dedupe_key, text, day, time, distilled, created_at) ${each}, i, 'x', '', '', 1, ${now} FROM n`,
    ])
      await app.sql(statement);
    const many = await cost();
    expect(many).toMatchObject({ d1: few.d1, r2: 0 });
    expect(many.rowsRead).toBeLessThan(few.rowsRead + 10);
  });
});

describe("distillation", () => {
  test("merges only new notes, when they are many or old, and keeps the version that it replaces", async () => {
    const chat = app.newChat();
    await app.tools(chat, writeMemory("Has a cat."), remember("Moved to Oslo"));
    const [first] = await beat(() => "```markdown\nHas a cat. Lives in Oslo.\n```");
    expect(first.raw).toMatch(/Has a cat\..*Moved to Oslo/);
    expect(await memoryOf(chat)).toBe("Has a cat. Lives in Oslo.");
    expect(app.model.requests.at(-1).system).toContain("Lives in Oslo");
    expect(app.model.requests.at(-1).raw).not.toContain("[[note saved");
    const [kept] = await app.sql("SELECT blob FROM kept_blobs WHERE workspace_id = ?", `telegram:${chat}`);
    expect(await (await (await app.bucket()).get(kept.blob)).text()).toBe("Has a cat.");

    await app.tools(chat, remember("Skis"));
    expect(await beat(() => "Too soon")).toEqual([]);
    await app.sql("UPDATE distillations SET succeeded_at = succeeded_at - ?", 9 * HOUR_MS);
    const [second] = await beat(() => "Skis in Oslo.");
    expect(second.raw).toContain("Skis");
    expect(second.raw).not.toContain("Moved to Oslo");

    await app.tools(chat, remember("a".repeat(3000)), remember("b".repeat(3000)));
    expect(await beat(() => "Letters.")).toHaveLength(1);
    expect(await beat(() => "Again")).toEqual([]);
  });

  test("changes nothing when the model fails, holds up no other workspace, and backs off", async () => {
    const [failing, working] = [app.newChat(), app.newChat()];
    await app.tools(failing, writeMemory("Precious."), remember("FAILS"));
    await app.tools(working, remember("Works"));
    for (const reply of ["", { status: 529 }, { text: "Preci", length: true }]) {
      const requests = await beat(({ raw }) => (raw.includes("FAILS") ? reply : "It worked."));
      expect(requests.filter(({ raw }) => raw.includes("FAILS"))).toHaveLength(1);
    }
    expect(await beat(() => "Too soon")).toEqual([]);
    expect([await memoryOf(failing), await memoryOf(working)]).toEqual(["Precious.", "It worked."]);
    expect(await notesOf(failing)).toEqual([{ text: "FAILS", distilled: 0 }]);
  });

  test("loses neither an edit nor a note that is made meanwhile", async () => {
    const chat = app.newChat();
    await app.tools(chat, writeMemory("Old."), remember("One"));
    await beatAround("Old. One.", () => app.tools(chat, writeMemory("Edited.")));
    expect(await memoryOf(chat)).toBe("Edited.");
    await beatAround("Edited. One.", () => app.tools(chat, remember("Two")));
    expect(await memoryOf(chat)).toBe("Edited. One.");
    expect(await notesOf(chat)).toEqual([
      { text: "One", distilled: 1 },
      { text: "Two", distilled: 0 },
    ]);
  });

  test("does not bring back what is forgotten meanwhile", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("The code is Zugspitze"));
    await beatAround("Code: Zugspitze", () => app.tools(chat, call("forget", { text: "Zugspitze" })));
    expect(await memoryOf(chat)).not.toContain("Zugspitze");
  });

  test("only appends to a MEMORY.md that is too long for the model to write out", async () => {
    const chat = app.newChat();
    await app.tools(chat, writeMemory("A fact of mine. ".repeat(2000)), remember("One more"));
    expect(await beat(() => "Short.")).toEqual([]);
    expect(await memoryOf(chat)).toMatch(/^(A fact of mine\. ?){2000}\s+- [\d-]+: One more$/);
  });

  test("expires old notes only once they are distilled, even when it is failing", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("old, distilled"), remember("old"), remember("distilled"));
    await app.sql("UPDATE notes SET distilled = 1 WHERE text LIKE '%distilled'");
    await app.sql("UPDATE notes SET created_at = created_at - ? WHERE text LIKE 'old%'", 31 * 24 * HOUR_MS);
    await beat(() => "");
    expect((await notesOf(chat)).map(({ text }) => text)).toEqual(["old", "distilled"]);
  });
});

test("a long conversation on a small window reads no more rows as it ages, and recall finds its start", async () => {
  await app.restart(SMALL_WINDOW);
  const { costs, summaries, hadFact, recalled } = await holdLongConversation(app, 36, 200);
  const most = (span) => Math.max(...span.map(({ rows }) => rows));
  expect(summaries).toBeGreaterThan(4);
  expect(most(costs.slice(-12))).toBeLessThanOrEqual(most(costs.slice(6, 18)));
  expect(hadFact).toBe(false);
  expect(recalled.split("\n")[1]).toContain("My locker code is 4417.");
});

test("a long MEMORY.md that a person wrote is not told to shrink", async () => {
  await app.restart();
  await app.tools(app.newChat(), writeMemory("fact ".repeat(3500)), remember("One more"));
  const [request] = await beat(() => "Merged");
  expect(request.system).toContain("at most 3500 words");
});
