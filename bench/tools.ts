import { bash, edit, metered, newWorkspace, read, write } from "../test/support/files.ts";
import { call } from "../test/support/model/index.ts";
import { startSite } from "../test/support/site.ts";
import { startStack } from "../test/support/stack.ts";
import { median } from "./stats.ts";

const SCALES = [1, 10];
const USUAL_FILES = 200;
const ROUNDS = 3;

/** Each tool's call in a round, on a workspace of 200 files and a text of 20 KB, times `scale`. */
function callsFor(scale, page) {
  const text = "A line of a report, with 12 figures.\n".repeat(550 * scale);
  return {
    ls: () => call("ls", { path: "many" }),
    find: () => call("find", { pattern: "*7.txt" }),
    "grep, every file": () => call("grep", { pattern: "^needle", path: "many" }),
    "bash, one file": () => bash("wc -l many/7.txt"),
    "bash, every file": () => bash("cat many/* | wc -l"),
    write: (round) => write("report.txt", `${text}end ${round}`),
    read: () => read("report.txt", { offset: 500 * scale }),
    edit: (round) => edit("report.txt", "end ", `end ${round}`),
    restore: () => call("restore", { path: "report.txt" }),
    send_file: () => call("send_file", { path: "report.txt" }),
    web_fetch: () => call("web_fetch", { url: page }),
    remember: (round) => call("remember", { note: `Round ${round} of the report is done` }),
    recall: () => call("recall", { query: "report figures" }),
    forget: (round) => call("forget", { text: `Round ${round} of the report` }),
    schedule: () => call("schedule", { action: "list" }),
    webhook: () => call("webhook", { action: "list" }),
    activity: () => call("activity"),
  };
}

async function measureAll(app, site, scale, { latency, only = "" }) {
  const files = await newWorkspace(app);
  const [made] = await files.run(
    bash(`mkdir many; for i in $(seq ${USUAL_FILES * scale}); do echo $i > many/$i.txt; done`),
  );
  if (made.startsWith("Error")) throw new Error(made);
  const page = site.page(
    "text/html",
    `<article>${"<p>A sentence of an article, with <b>words</b>.</p>".repeat(400 * scale)}`,
  );
  const results = new Map();
  for (const [name, make] of Object.entries(callsFor(scale, page)).filter(([each]) => each.includes(only))) {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      await app.ask(files.chat, "/new");
      await app.meter({ latencyMs: latency, countsRows: false });
      const { result, r2 } = await metered(app, () => files.run(make(round)));
      await app.meter({ latencyMs: 0 });
      if (result[0].startsWith("Error")) throw new Error(`${name}: ${result[0]}`);
      rounds.push({ r2, ms: JSON.parse(app.logs.findLast((line) => line.includes('"tool.called"'))).ms });
    }
    results.set(name, { ms: median(rounds.map(({ ms }) => ms)), r2: median(rounds.map(({ r2 }) => r2)) });
  }
  return results;
}

/** Each tool's own time, as the Worker logs it, on usual and on tenfold input. */
export async function timeTools(options) {
  const site = await startSite();
  const app = await startStack({ WEB_FETCH_ALLOW_HOSTS: site.host });
  try {
    const runs = [];
    for (const scale of SCALES) runs.push(await measureAll(app, site, scale, options));
    return [...runs[0].keys()].map((name) => {
      const both = (field) => runs.map((run) => run.get(name)[field]).join(" → ");
      return { "200 → 2,000 files, 20 → 200 KB": name, "Median ms": both("ms"), "R2 round trips": both("r2") };
    });
  } finally {
    await Promise.all([app.stop(), site.stop()]);
  }
}
