import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { tablePath } from "../../cli/archive.ts";
import { saveBackup } from "../../cli/commands/backup.ts";
import { restoreBackup } from "../../cli/commands/restore.ts";
import { tryTurn } from "../../cli/deploy/verify.ts";
import { runCli } from "../support/cli.ts";
import { AWKWARD, EVERY_BYTE, makeHistory, useTools } from "../support/hosting/history.ts";
import { CHAT, startHosting } from "../support/hosting/index.ts";
import { call } from "../support/model/index.ts";
import { ADMIN_TOKEN } from "../support/stack.ts";

let source;
let target;
beforeAll(async () => {
  [source, target] = await Promise.all([startHosting(), startHosting()]);
  await Promise.all([source, target].map((hosting) => hosting.upload().then(hosting.setUp)));
  await Promise.all([makeHistory(source), tryTurn(target.api)]);
});
afterEach(() => {
  source.intercept = target.intercept = undefined;
});
afterAll(() => Promise.all([source?.stop(), target?.stop()]));

const wasatch = (hosting, ...args) =>
  runCli([...args, "--url", hosting.url], { cwd: source.folder, env: { ADMIN_TOKEN } });

async function contentsOf(hosting) {
  const db = await hosting.db();
  const names = (await hosting.sql("SELECT name FROM sqlite_master WHERE type = 'table'"))
    .map(({ name }) => name)
    .filter((name) => !/^(_|sqlite_|d1_|deployment$)/.test(name));
  const tables = await db.batch(names.map((name) => db.prepare(`SELECT * FROM "${name}" ORDER BY rowid`)));
  return Object.fromEntries(names.map((name, index) => [name, tables[index].results]));
}

describe("backup and restore", () => {
  const folder = () => join(source.folder, "backup");
  let saved;

  test("a backup takes tables of many pages and large rows, through a hiccup", async () => {
    const addEntries = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
      INSERT INTO outbox (dedupe_key, conversation_key, route, status, error, created_at)
      SELECT ?1 || '-' || i, 'old', '{}', 'dead', ?2, i FROM n`;
    await source.sql(addEntries, 1100, AWKWARD);
    await source.sql(addEntries, 3, "é".repeat(900_000));
    // The newest id must not be given out again.
    await source.sql("UPDATE sqlite_sequence SET seq = 5000 WHERE name = 'turns'");
    let hiccups = 1;
    source.intercept = ({ path }) =>
      path.endsWith("/backup/rows") && hiccups-- > 0 && new Response("", { status: 502 });

    expect(await wasatch(source, "backup", "backup")).toEqual({ code: 0, output: expect.stringContaining("Saved") });
    saved = await contentsOf(source);
    await expect(saveBackup(source.api, folder())).rejects.toThrow("is not empty");
  });

  test("a damaged backup, or a restore that is cut off, changes nothing", async () => {
    const before = await contentsOf(target);
    const damaged = join(source.folder, "damaged");
    cpSync(folder(), damaged, { recursive: true });
    appendFileSync(tablePath(damaged, "accounts"), "[");
    await expect(restoreBackup(target.api, damaged, true)).rejects.toThrow(
      "accounts.jsonl is missing or has been changed",
    );

    target.intercept = ({ path }) => path.endsWith("/finish") && new Response("", { status: 502 });
    await expect(restoreBackup(target.api, folder(), false)).rejects.toThrow("502");
    expect(await contentsOf(target)).toEqual(before);
  });

  test("a freshly deployed instance takes it whole, and carries on", async () => {
    expect(await wasatch(target, "restore", "backup")).toEqual({
      code: 0,
      output: expect.stringMatching(/Restored.\n$/),
    });
    expect(await contentsOf(target)).toEqual(saved);
    expect(Buffer.from(await (await target.api.request("/file?path=bytes.bin")).arrayBuffer())).toEqual(EVERY_BYTE);

    const [file] = await useTools(target, "I am back", call("read", { path: "plans/trip.md" }));
    expect(file).toContain(AWKWARD);
    expect(target.model.requests.at(-1).raw).toContain("My locker is 4417");
    expect(await target.sql("SELECT max(id) AS id FROM turns")).toEqual([{ id: 5001 }]);
    expect(await target.sql("SELECT value FROM deployment WHERE name = 'origin'")).toEqual([{ value: target.url }]);
  });

  test("an instance with data is replaced only on request, and whoever left during the backup stays gone", async () => {
    source.intercept = async (request) => {
      if (request.path.endsWith("/backup/rows") && (await request.raw.clone().json()).table.name === "workspaces")
        await source.sql("DELETE FROM workspaces WHERE id = ?", `telegram:${CHAT}`);
    };
    const later = join(source.folder, "later");
    await saveBackup(source.api, later);
    expect(readFileSync(tablePath(later, "transcript"), "utf8")).toContain("4417");

    await expect(restoreBackup(target.api, later, false)).rejects.toThrow("--replace");
    await restoreBackup(target.api, later, true);
    expect(await contentsOf(target)).toEqual(await contentsOf(source));
  });
});

describe("import", () => {
  const write = (path, content) => {
    mkdirSync(dirname(join(source.folder, "old", path)), { recursive: true });
    writeFileSync(join(source.folder, "old", path), content);
  };
  const importTo = (account, ...flags) => wasatch(target, "import", "old", "--account", account, ...flags);

  test("copies a workspace, and leaves behind its neighbours, hidden files and links", async () => {
    write("openclaw.json", "a key");
    write("workspace/.env", "a key");
    write("workspace/sessions/main.jsonl", "{}");
    symlinkSync(join(source.folder, "old", "openclaw.json"), join(source.folder, "old", "workspace", "link.json"));
    write("workspace/SOUL.md", "\uFEFFYou are a lighthouse keeper.\r\n");
    write("workspace/MEMORY.md", "- Ada keeps bees\n");
    write("workspace/memory/2026-01-05.md", "# 2026-01-05\n\n### 09:00:00\nThe hive swarmed\n");
    write("workspace/skills/tides/SKILL.md", "---\nname: tides\ndescription: Reads tide tables\n---\nLook it up.\n");
    write("workspace/my photos/é 100%.bin", EVERY_BYTE);
    await useTools(target, "Hello", call("ls"));

    const { code, output } = await importTo(`telegram:${CHAT}`);
    expect(output).toContain("5 copied, 0 already there, 0 not copied.");
    expect(code).toBe(0);
    const [listing, photos, log] = await useTools(
      target,
      "What do you have?",
      call("ls"),
      call("ls", { path: "my photos" }),
      call("read", { path: "memory/2026-01-05.md" }),
    );
    expect(listing).not.toMatch(/env|sessions|json/);
    expect(photos).toContain("é 100%.bin");
    expect(log).toContain("The hive swarmed");
    const { system } = target.model.requests.at(-1);
    for (const known of ["lighthouse keeper", "Ada keeps bees", "Reads tide tables"]) expect(system).toContain(known);
  });

  test("overwrites only when told to, and refuses an account that does not exist", async () => {
    write("workspace/MEMORY.md", "- Ada keeps goats\n");
    const [asked, unknown] = await Promise.all([importTo(`telegram:${CHAT}`), importTo("telegram:1")]);
    expect(asked).toEqual({
      code: 1,
      output: expect.stringMatching(/Not copied: MEMORY.md.*\n0 copied, 4 already there/),
    });
    expect(unknown).toEqual({ code: 1, output: expect.stringContaining("telegram:1 has no workspace") });
    const memory = async () => (await useTools(target, "And now?", call("read", { path: "MEMORY.md" })))[0];
    expect(await memory()).toContain("bees");
    expect((await importTo(`telegram:${CHAT}`, "--overwrite")).code).toBe(0);
    expect(await memory()).toContain("goats");
  });
});
