import { describe, expect, test } from "vitest";
import { call, MODEL_KEY } from "../support/model/index.ts";
import { placesHolding } from "../support/trial.ts";
import { useStack } from "../support/use-stack.ts";
import { until } from "../support/wait.ts";
import { askForLink, signIn } from "../support/web.ts";

const app = useStack({ AGENT_PERSONA: "Speak like a lighthouse keeper." });

const write = (path, content) => call("write", { path, content });
const read = (path) => call("read", { path });
const remember = (note) => call("remember", { note });
const bash = (command) => call("bash", { command });
const skill = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nBody of ${name}`;
const textsOf = async (chat, ...calls) => (await app.tools(chat, ...calls)).map(({ text }) => text);
const logOf = async (chat) =>
  `memory/${(await app.sql("SELECT day FROM notes WHERE workspace_id = ?", `telegram:${chat}`))[0].day}.md`;

/** The request that the next message leads to. */
async function nextRequest(chat, text = "Hello") {
  app.model.script = () => "OK.";
  await app.ask(chat, text);
  return app.model.requests.at(-1);
}

/** What another conversation of the same workspace would see: none of this one's history. */
async function freshRequest(chat) {
  await app.sql(
    "UPDATE conversations SET context_after = (SELECT max(id) FROM transcript) WHERE key = ?",
    `telegram-${chat}`,
  );
  return nextRequest(chat);
}

describe("the prompt", () => {
  test("has the operator's persona until the workspace has its own, and reads each file from R2 once", async () => {
    const chat = app.newChat();
    await app.meter({ r2: 0 });
    expect((await nextRequest(chat)).system).toMatch(/^You are Wasatch\.\s+Speak like a lighthouse keeper/);
    expect((await app.meter()).r2).toBe(0);

    await app.tools(
      chat,
      write("MEMORY.md", "Has a cat.\n<!-- last_heartbeat: 2027-01-01T00:00:00Z -->"),
      write("USER.md", "\ufeffAda, a chemist."),
      write("IDENTITY.md", "Your name is Pip."),
      write("SOUL.md", `Be dry. ${"And brief. ".repeat(30_000)}`),
    );
    await app.meter({ r2: 0 });
    const { system } = await freshRequest(chat);
    expect(system).toMatch(/Be dry\..*Your name is Pip\..*\nAda, a chemist\..*Has a cat\..*# Skills.*# How to work/s);
    expect(system).not.toMatch(/lighthouse|last_heartbeat/);
    expect(system.length).toBeLessThan(50_000);
    expect((await app.meter()).r2).toBe(0);
  });

  test("lists both forms of skill by name, and every listed path opens", async () => {
    const chat = app.newChat();
    await app.tools(
      chat,
      write("skills/z.md", skill("archive", "Use when: filing")),
      write("skills/brew/SKILL.md", skill("brew", "Make thé") + "é".repeat(5000)),
      write("skills/brew2.md", `${skill("brew2", "Make thé")}${"é".repeat(5000)}`.replace("Body", "A body!")),
      write("skills/brew/extra.md", skill("extra", "Only a reference")),
      write("skills/_draft.md", skill("draft", "Unfinished")),
      write("skills/bare.md", "No frontmatter"),
      write("skills/memory.md", skill("memory", "My own")),
    );
    const listed = [...(await nextRequest(chat)).system.matchAll(/^- (\S+) \((skills\/.*?)\): (.*)$/gm)];
    const names = ["archive", "brew", "brew2", "memory", "schedules-and-webhooks", "writing-skills"];
    expect(listed.map(([, name]) => name)).toEqual(names);
    expect(listed.slice(1, 4).map((match) => match[3])).toEqual(["Make thé", "Make thé", "My own"]);
    const bodies = await textsOf(chat, ...listed.map(([, , path]) => read(path)));
    expect(bodies.map((body) => /^name: (.*)$/m.exec(body)[1])).toEqual(names);
  });

  test("keeps MEMORY.md and its own prefix, however many notes are made", async () => {
    const chat = app.newChat();
    await app.tools(chat, write("MEMORY.md", "Allergic to figs."));
    const before = await nextRequest(chat);
    await app.tools(chat, ...Array.from({ length: 8 }, (_, index) => remember(`note-${index} ${"x".repeat(3900)}`)));
    const after = await nextRequest(chat);
    expect(after.system).toBe(before.system);
    expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
    expect(after.messages.at(-1).text.match(/note-\d/g)).toEqual(["note-5", "note-6", "note-7"]);
  });
});

describe("notes", () => {
  test("read as a log of the user's own day, after a file that was imported there", async () => {
    const chat = app.newChat();
    await nextRequest(chat);
    // Whatever the hour, it is another day in one of these.
    const timeZone = new Date().getUTCHours() < 11 ? "Etc/GMT+12" : "Etc/GMT-14";
    const day = new Date().toLocaleDateString("sv-SE", { timeZone });
    await app.sql("UPDATE workspaces SET time_zone = ? WHERE id = ?", timeZone, `telegram:${chat}`);
    const path = `memory/${day}.md`;
    const [, , log, listing] = await textsOf(
      chat,
      remember("Likes crème brûlée"),
      write("memory/2020-01-01.md", "# 2020-01-01\n\n### 10:00:00\nOld news\n"),
      read(path),
      call("ls", { path: "memory" }),
    );
    expect(log).toMatch(new RegExp(`^# ${day}\\n\\n### \\d\\d:\\d\\d:\\d\\d\\nLikes crème brûlée\\n?$`));
    expect(listing).toBe(`2020-01-01.md\n${day}.md`);

    const other = app.newChat();
    await app.tools(
      other,
      write(`memory/${new Date().toISOString().slice(0, 10)}.md`, "Imported today\n"),
      remember("New"),
    );
    expect((await textsOf(other, read(await logOf(other))))[0]).toMatch(/^Imported today\n\n### .*\nNew/);
    const { system, messages } = await freshRequest(other);
    expect(system).toContain("Imported today");
    expect(messages[0].text).toContain("]] New");
  });

  test("are corrected and removed by editing their log", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("Drinks tea"), remember("Owns a kayak"));
    const path = await logOf(chat);
    const edit = (oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
    const [, log] = await textsOf(chat, edit("tea", "coffee"), read(path));
    expect(log.match(/Drinks \w+|kayak/g).sort()).toEqual(["Drinks coffee", "kayak"]);
    await app.tools(chat, edit("Owns a kayak", ""));
    expect((await freshRequest(chat)).raw.match(/Drinks \w+|kayak/g)).toEqual(["Drinks coffee"]);
    const [kept] = await app.sql("SELECT blob FROM kept_blobs WHERE path = ? ORDER BY id DESC", path);
    expect(await (await (await app.bucket()).get(kept.blob)).text()).toBe(`${log.trimEnd()}\n`);
    expect((await textsOf(chat, bash(`printf '# Emptied' > ${path}`), read(path)))[1]).toBe("# Emptied");
    const title = `# ${path.slice(7, -3)}`;
    expect((await textsOf(chat, remember("Again"), bash(`printf '${title}' > ${path}`), read(path)))[2]).toBe(title);
  });

  test("outlast a write over their log", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("Drinks tea"));
    const path = await logOf(chat);
    const [written, log] = await textsOf(chat, write(path, "My day\n"), read(path));
    expect(written).toContain("notes are kept");
    expect(log).toMatch(/^My day\n\n### .*\nDrinks tea$/);
  });

  test("are a file to every file tool, and a deleted log can be restored", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("Drinks thé"), remember("Owns a kayak"));
    const path = await logOf(chat);
    const [log, grepped, found, counted, copied, searched] = await textsOf(
      chat,
      read(path),
      call("grep", { pattern: "kayak" }),
      call("find", { pattern: "2*.md" }),
      bash(`cat memory/*.md | wc -c; stat -c %s ${path}`),
      bash(`cp -r memory copy && cat copy/*`),
      bash("grep -rl kayak memory"),
      call("send_file", { path }),
    );
    const bytes = Buffer.from(`${log.trimEnd()}\n`);
    expect([grepped, found, searched.trim()]).toEqual([`${path}:7: Owns a kayak`, path, path]);
    expect(counted.trim().split(/\s+/).map(Number)).toEqual([bytes.length, bytes.length]);
    expect(copied.trim()).toBe(log.trim());
    expect(Buffer.from(app.telegram.filesIn(chat)[0].bytes)).toEqual(bytes);

    const notes = async () =>
      (await app.sql("SELECT text FROM notes WHERE workspace_id = ?", `telegram:${chat}`))
        .map(({ text }) => text)
        .sort();
    await app.tools(chat, bash(`sed -i s/kayak/canoe/ ${path}`));
    expect(await notes()).toEqual(["Drinks thé", "Owns a canoe"]);
    const [, moved] = await textsOf(chat, bash(`mv ${path} old.md`), read("old.md"));
    expect(moved).toMatch(/Drinks thé.*canoe/s);
    expect(await notes()).toEqual([]);
    expect((await textsOf(chat, call("restore", { path }), read(path)))[1]).toBe(moved);
    await app.tools(chat, remember("Again"), bash("rm -r memory"));
    expect(await notes()).toEqual([]);
  });

  test("keep their order when one of several from the same second is corrected", async () => {
    const chat = app.newChat();
    await app.tools(chat, remember("First"), remember("Second"), remember("Third"));
    await app.sql("UPDATE notes SET time = '09:00:00' WHERE workspace_id = ?", `telegram:${chat}`);
    const path = await logOf(chat);
    const [before, , after] = await textsOf(chat, read(path), bash(`sed -i s/First/Changed/ ${path}`), read(path));
    expect(after).toBe(before.replace("First", "Changed"));
  });

  test("belong to one person, whichever tool another tries", async () => {
    const [ada, bob] = [app.newChat(), app.newChat()];
    await app.tools(ada, remember("The door code is 8264"));
    const path = await logOf(ada);
    app.model.requests.length = 0;
    const results = await textsOf(
      bob,
      call("grep", { pattern: "code is" }),
      call("find", { pattern: "2*.md" }),
      read(path),
      read(`../telegram:${ada}/${path}`),
      bash(`cat ${path} ../*/${path}; grep -r "code is" ..`),
      call("recall", { query: "door code" }),
    );
    expect(results).toHaveLength(6);
    expect(JSON.stringify([app.model.requests.map(({ raw }) => raw), app.telegram.textsIn(bob)])).not.toMatch(
      /is 8264/,
    );
    expect((await freshRequest(ada)).raw).toContain("is 8264");
  });

  test("are shown by /memory, with no model", async () => {
    const chat = app.newChat();
    expect(await app.ask(chat, "/memory")).toMatch(/nothing yet/);
    await app.tools(chat, write("MEMORY.md", "Has a cat."), remember("Moved to Oslo"));
    const asked = app.model.requests.length;
    expect(await app.ask(chat, "/memory")).toMatch(/Has a cat\..*\d{4}-\d\d-\d\d: Moved to Oslo/s);
    expect(app.model.requests).toHaveLength(asked);
  });
});

describe("recall", () => {
  const recall = (query) => call("recall", { query });

  test("ranks and dates what was said, in any script or case, from this workspace only", async () => {
    const [chat, other] = [app.newChat(), app.newChat()];
    const said = {
      "МАКДОНАЛЬД съешь же ещё этих мягких французских булок да выпей чаю": "Встреча у МакДональда",
      οδός: "Η ΟΔΌΣ είναι κλειστή",
      STRASSE: "Ich wohne in der Gartenstraße",
      istanbul: "İSTANBUL güzel",
      "東京の天気は？": "明日は東京で雨が降ります",
      "100% 'x_\"": "It is 100% done",
    };
    await nextRequest(chat, "the code of the house is in the drawer of the desk");
    await nextRequest(chat, `${"Filler. ".repeat(300)}Locker code: 4417.${" Filler.".repeat(300)}`);
    for (const text of Object.values(said)) await nextRequest(chat, text);
    await app.tools(chat, remember("The gym has a code of conduct"));

    const [locker, ...found] = await textsOf(chat, ...["LOCKER code", ...Object.keys(said)].map(recall));
    expect(locker.split("\n")[1]).toMatch(
      /^- \d{4}-\d\d-\d\d \d\d:\d\d, \w+: ….{300,400}Locker code: 4417.{300,400}…$/,
    );
    expect(locker).toContain("note: The gym");
    expect(found.map((text) => text.split("\n")[1].split(": ")[1])).toEqual(Object.values(said));
    expect((await textsOf(chat, recall("4417")))[0].split("\n")).toHaveLength(2);
    expect((await textsOf(other, recall("locker")))[0]).toMatch(/^Nothing matches/);
  });

  test("reads no more rows when other people have more data", async () => {
    const [chat, other] = [app.newChat(), app.newChat()];
    await nextRequest(other);
    await app.sql(
      `INSERT INTO transcript (conversation_key, slot, body, created_at)
       WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
       SELECT ?, 'x' || i, '{"kind":"user","text":"locker"}', 0 FROM n`,
      `telegram-${other}`,
    );
    await app.meter({ rowsRead: 0 });
    await app.tools(chat, recall("locker"), call("forget", { text: "locker" }));
    expect((await app.meter()).rowsRead).toBeLessThan(1000);
  });
});

describe("forget", () => {
  async function storedIn(chat) {
    const id = `telegram:${chat}`;
    const rows = await app.sql(
      `SELECT body AS text FROM transcript WHERE conversation_key IN (SELECT key FROM conversations WHERE workspace_id = ?1)
       UNION ALL SELECT text FROM notes WHERE workspace_id = ?1`,
      id,
    );
    const bucket = await app.bucket();
    const { objects } = await bucket.list({ prefix: `workspaces/${encodeURIComponent(id)}/` });
    const blobs = await Promise.all(objects.map(async ({ key }) => (await bucket.get(key)).text()));
    return [...rows.map(({ text }) => text), ...blobs].join("\n");
  }

  test("leaves the fact in no note, file, kept version, transcript or later request", async () => {
    const [chat, other] = [app.newChat(), app.newChat()];
    await nextRequest(other, "Mine is Zugspitze too");
    await nextRequest(chat, "My password is Zugspitze, and I like figs");
    await app.tools(
      chat,
      remember("Password: ZUGSPITZE. Shoe size 44."),
      remember("zugspitze"),
      write("MEMORY.md", "First: Zugspitze"),
      write("MEMORY.md", "Password Zugspitze\nHas a cat"),
      write("USER.md", "Zugspitze"),
      write("USER.md", "Ada"),
      write("memory/2020-01-01.md", "Zugspitze"),
      read("MEMORY.md"),
    );
    app.model.script = ({ isSubAgent, results }) =>
      isSubAgent || results.length > 0
        ? `It is Zugspitze (${isSubAgent}).`
        : { thinking: "The mountain one.", calls: [call("delegate_task", { task: "Check it", fork: true })] };
    await app.ask(chat, "Have it checked");
    await app.sql(
      `INSERT INTO transcript (conversation_key, slot, body, created_at) VALUES (?, 'summary-0', ?, 0)`,
      `telegram-${chat}`,
      JSON.stringify({ kind: "summary", text: "The user's password is Zugspitze." }),
    );

    app.model.requests.length = 0;
    app.model.script = ({ results }) =>
      results.length > 0
        ? results[0].text
        : { thinking: "Erase Zugspitze.", text: "Erasing Zugspitze.", calls: [call("forget", { text: "zugspitze" })] };
    expect(await app.ask(chat, "Forget Zugspitze")).toMatch(/^Erased/);
    const { raw } = await nextRequest(chat);
    for (const text of [app.model.requests[1].raw, raw, await storedIn(chat)]) {
      expect(text).not.toMatch(/zugspitze|mountain/i);
    }
    for (const kept of ["Has a cat", "and I like figs", "Shoe size 44"]) expect(raw).toContain(kept);
    expect(await storedIn(other)).toContain("Zugspitze");
  });

  test("reaches saved output, deleted logs, copies' versions, schedules, webhooks and choices", async () => {
    const chat = app.newChat();
    const longOutput = bash("cat memory/*; seq 3000");
    await app.tools(
      chat,
      remember("Password: Matterhorn"),
      ...Array(6).fill(longOutput),
      bash("cp memory/*.md memory/copy.txt; cp memory/*.md MEMORY.md; rm memory/2*.md"),
      write("memory/copy.txt", "Still Matterhorn"),
      call("schedule", { action: "create", instruction: "Log in with Matterhorn", inSeconds: 90_000 }),
    );
    const web = await signIn(app, { link: (await askForLink(app, chat)).code });
    await web.json("POST", "/webhooks", { instruction: "Check for Matterhorn" });
    app.model.steps([[call("ask_user", { question: "Which?", options: ["Matterhorn", "Eiger"] })]], "Chosen.");
    await app.ask(chat, "Let me choose");
    await app.webhook(app.telegram.press(chat, "Matterhorn"));
    await until(() => app.telegram.textsIn(chat).includes("Chosen."));

    await app.tools(chat, call("forget", { text: "Matterhorn" }));
    expect(await placesHolding(app, "Matterhorn")).toEqual([]);
    const [saved, planned] = await textsOf(chat, bash("cat .output/*.log | grep -c Password"), call("activity"));
    expect(saved.trim()).toBe("5");
    expect(planned).toMatch(/Log in with \[forgotten\].*Check for \[forgotten\]/s);
  });

  test("says when the text was nowhere, and refuses text too short to be a fact", async () => {
    const [nowhere, short] = await app.tools(
      app.newChat(),
      call("forget", { text: "quokka" }),
      call("forget", { text: "e" }),
    );
    expect(nowhere.text).toMatch(/stored nowhere/);
    expect(short).toMatchObject({ isError: true, text: expect.stringContaining("at least three") });
  });

  test("goes through a long transcript", async () => {
    const chat = app.newChat();
    await nextRequest(chat);
    await app.sql(
      `INSERT INTO transcript (conversation_key, slot, body, created_at)
       WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 450)
       SELECT ?, 'x' || i, '{"kind":"notice","text":"Позвонить ИВАНОВУ"}', 0 FROM n`,
      `telegram-${chat}`,
    );
    await app.tools(chat, call("forget", { text: "иванов" }));
    expect((await storedIn(chat)).match(/Позвонить \[forgotten\]У/g)).toHaveLength(450);
  });

  test.each([40, 41])("erases text of %i different letters that SQLite cannot fold", async (count) => {
    const text = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяαβγδεζηθ".slice(0, count);
    const chat = app.newChat();
    await app.tools(chat, remember(`It is ${text.toUpperCase()}`));
    const [found] = await app.tools(chat, call("recall", { query: text.slice(0, 40) }), call("forget", { text }));
    expect(found.text).toContain("It is [forgotten]");
    expect(await storedIn(chat)).not.toContain(text.toUpperCase());
  });

  test.each([
    ["openai", "OPENAI_API_KEY"],
    ["google", "GEMINI_API_KEY"],
  ])("leaves a turn that %s still accepts", async (LLM_PROVIDER, key) => {
    await app.restart({ LLM_PROVIDER, [key]: MODEL_KEY, LLM_BASE_URL: `${app.model.url}/v1` });
    app.model.script = ({ results }) =>
      results.length > 0 ? "Gone." : { thinking: "It is 826499.", calls: [call("forget", { text: "826499" })] };
    const chat = app.newChat();
    expect(await app.ask(chat, "Forget 826499")).toBe("Gone.");
    expect(app.model.requests.at(-1).raw).not.toMatch(/826499|c2lnbmVk/);
  });
});
