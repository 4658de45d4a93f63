import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { apiAt, postJson } from "../../cli/api.ts";
import { loadAddress } from "../../cli/local/address.ts";
import { runCli, spawnCli } from "../support/cli.ts";
import { MODEL_KEY, startFakeModel } from "../support/model/index.ts";
import { createGate, until } from "../support/wait.ts";

const root = mkdtempSync(join(tmpdir(), "wasatch-start-"));
const newFolder = () => mkdtempSync(join(root, "folder-"));
const running = new Set();

async function start(cwd, env) {
  const run = spawnCli(["start"], { cwd, env: { PORT: "0", ...env }, detached: true });
  run.stop = (signal) => running.delete(run) && run.child.kill(signal) && run.ended;
  running.add(run);
  await until(() => run.output.includes("Ready on") || run.child.exitCode !== null, "the start", 100_000);
  expect(run.output).toMatch(/^Ready on http:\/\/127\.0\.0\.1:\d+$/m);
  return Object.assign(run, { api: apiAt(loadAddress(join(cwd, env?.DATA_DIR ?? ".wasatch"))) });
}

/** Each run leads a process group, which whatever it starts belongs to. */
async function expectNothingLeft({ child }) {
  const left = () => spawnSync("ps", ["-A", "-o", "pgid=,stat=,args="], { encoding: "utf8" }).stdout.split("\n");
  await expect
    .poll(() => left().filter((line) => new RegExp(`^ *${child.pid} +[^Z ]`).test(line)), { timeout: 10_000 })
    .toEqual([]);
}

const textsOf = async ({ api }, id) =>
  (await (await api.request(`/conversations/${id}/messages`)).json()).messages.map(({ text }) => text);

describe("wasatch start", () => {
  const [demoFolder, realFolder] = [newFolder(), newFolder()];
  let model;
  let demo;
  let real;
  beforeAll(async () => {
    model = await startFakeModel();
    // As Notepad saves it.
    const vars = `\uFEFFANTHROPIC_API_KEY=${MODEL_KEY}\r\nLLM_BASE_URL=${model.url}\r\nAGENT_NAME=FromFile\r\n`;
    writeFileSync(join(realFolder, ".dev.vars"), vars, "utf16le");
    [demo, real] = await Promise.all([
      start(demoFolder),
      start(realFolder, { DATA_DIR: "data", AGENT_NAME: "FromEnv" }),
    ]);
  });
  afterAll(async () => {
    await Promise.all([...running].map((run) => run.stop()));
    await model?.stop();
    rmSync(root, { recursive: true, force: true });
  });

  test("with no settings, chat talks to the demo model, and the state is in the current folder", async () => {
    const lines = [
      "Make a trip budget",
      "Search for tent",
      "Remember that I like tea",
      "Have a sub-agent list my files",
    ];
    const { code, output } = await runCli(["chat"], { cwd: demoFolder, input: lines.join("\n") });
    for (const shown of ["› bash awk", "| Gear | $225 |", "Sent the file budget.csv", "budget.csv:2: Tent"])
      expect(output).toContain(shown);
    expect(output).toMatch(/My sub-agent reports: \d+ files in all.*demo\//);
    const later = await runCli(["chat", "--conversation", "later"], { cwd: demoFolder, input: "What do you know?" });
    expect(later.output).toContain("I like tea");
    expect(code).toBe(0);
    expect(readdirSync(join(demoFolder, ".wasatch"))).toEqual(expect.arrayContaining(["storage", ".gitignore"]));
  });

  test("a second instance shares nothing with it, and the environment overrides .dev.vars", async () => {
    await postJson(real.api, "/conversations/terminal/messages", { text: "Hi" });
    await until(async () => (await textsOf(real, "terminal")).includes("Echo: Hi"));
    expect(await textsOf(real, "terminal")).toEqual(["Hi", "Echo: Hi"]);
    expect(model.requests[0].system).toContain("FromEnv");
    await expect(textsOf({ api: apiAt({ ...real.api, token: demo.api.token }) }, "terminal")).rejects.toThrow("token");
  });

  test("names a bad setting but not its value, a data folder in use and a port in use", async () => {
    const refusals = await Promise.all([
      runCli(["start"], { cwd: newFolder(), env: { PORT: "0", ANTHROPIC_API_KEY: "sk-my key" } }),
      runCli(["start"], { cwd: demoFolder, env: { PORT: "0" } }),
      runCli(["start"], { cwd: newFolder(), env: { PORT: new URL(demo.api.url).port } }),
    ]);
    expect(refusals).toEqual([
      { code: 1, output: "ANTHROPIC_API_KEY must be the bare value, with no spaces or line breaks\n" },
      { code: 1, output: expect.stringContaining("its own DATA_DIR") },
      { code: 1, output: expect.stringMatching(/^Port \d+ is in use/) },
    ]);
  });

  test("a turn that a stop cut off is answered after the next start, under the same token", async () => {
    const gate = createGate();
    model.script = () => gate.wait();
    await postJson(real.api, "/conversations/cut/messages", { text: "Still there?" });
    await gate.reached;
    expect(await real.stop("SIGTERM")).toMatchObject({ code: 0 });
    await expectNothingLeft(real);
    await expect(textsOf(real, "cut")).rejects.toThrow("Nothing answers");

    model.script = () => "Back again";
    const again = await start(realFolder, { DATA_DIR: "data" });
    expect(again.api.token).toBe(real.api.token);
    await until(async () => (await textsOf(again, "cut")).length > 1);
    expect(await textsOf(again, "cut")).toEqual(["Still there?", "Back again"]);
  });

  test("Ctrl-C and a closed terminal end every process, even when the signal comes twice", async () => {
    const runs = [...running];
    expect(runs).toHaveLength(2);
    for (const [index, signal] of ["SIGINT", "SIGHUP"].entries()) {
      runs[index].child.kill(signal);
      expect(await runs[index].stop(signal)).toMatchObject({ code: 0 });
      await expectNothingLeft(runs[index]);
    }
  });
});
