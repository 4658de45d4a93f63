import { join } from "node:path";
import { Hono } from "hono";
import { apiAt } from "../cli/api.ts";
import { saveBackup } from "../cli/commands/backup.ts";
import { restoreBackup } from "../cli/commands/restore.ts";
import { listen } from "../cli/server.ts";
import { splitRoute } from "../src/http/api/contract/endpoint.ts";
import { CONTRACT } from "../src/http/api/contract/index.ts";
import { startFakeSlack } from "../test/support/slack/index.ts";
import { slackSettings, slackUsers } from "../test/support/slack/use-slack.ts";
import { ADMIN_TOKEN, startStack } from "../test/support/stack.ts";
import { bearer, signIn } from "../test/support/web.ts";
import { populate } from "./population.ts";
import { median } from "./stats.ts";

const SCALES = [1, 10];
const ROUNDS = 5;

/** These wait for a function to run. */
const DIAGNOSES = ["POST /admin/checks", "POST /admin/setup"];
const UNLISTED_COMMANDS = ["start", "approve 1-1-1", "deny 1-1-1", "answer 1-1-1 1"];

/** What each route is called with, if it needs anything. This part is not measured, and makes what the route uses up. */
function examplesFor(app, owner, scale) {
  const id = "main";
  const path = "notes.md";
  const bytes = () => new Blob([crypto.randomUUID().repeat(3000 * scale)]);
  const [schedule, webhook] = [
    { kind: "reminder", text: "Go", cron: "0 9 1 1 *", timeZone: "UTC" },
    { instruction: "Look" },
  ];
  const made = (route, body) => async () => ({ id: (await owner.json("POST", route, body)).id });
  const given = (example) => () => example;
  return {
    "POST /conversations/:id/messages": () => ({
      id: crypto.randomUUID(),
      body: { text: "Hello ".repeat(50 * scale) },
    }),
    "GET /conversations/:id/messages": given({ id }),
    "GET /conversations/:id/timeline": given({ id }),
    "GET /conversations/:id/files/:item": async () => {
      const { items } = await owner.json("GET", `/conversations/${id}/timeline?after=0`);
      return { id, item: items.find(({ type }) => type === "file").id };
    },
    "GET /file": given({ query: { path } }),
    "GET /file/text": given({ query: { path } }),
    "POST /uploads": () => ({ query: { name: "photo.jpg" }, body: bytes() }),
    "PUT /file": () => ({ query: { path: "draft.txt" }, body: bytes() }),
    "DELETE /file": () => owner.json("PUT", "/file?path=old.txt", bytes()).then(given({ query: { path: "old.txt" } })),
    "POST /schedules": given({ body: schedule }),
    "PATCH /schedules/:id": async () => ({ ...(await made("/schedules", schedule)()), body: { paused: true } }),
    "DELETE /schedules/:id": made("/schedules", schedule),
    "POST /webhooks": given({ body: webhook }),
    "DELETE /webhooks/:id": made("/webhooks", webhook),
    "POST /session": given({ body: { token: ADMIN_TOKEN } }),
    "DELETE /session": async () => ({ client: await signIn(app, { token: ADMIN_TOKEN }) }),
    "POST /sign-in-links": given({ body: {} }),
    "POST /tokens": given({ body: { label: "Bench" } }),
    "DELETE /tokens/:id": made("/tokens", { label: "Bench" }),
    "PATCH /admin/accounts/:id": given({ id: "web:1", body: { dailyMessages: 40 } }),
    "POST /admin/invitations": given({ body: {} }),
    "DELETE /admin/invitations/:id": made("/admin/invitations", {}),
    "GET /admin/turns/:id": given({ id: 1 }),
    "PUT /import": () => ({ query: { account: "web:owner", path: "imported.md", overwrite: true }, body: bytes() }),
  };
}

/** Work is `{ name, prepare }`, and `prepare` returns what is measured. Routes are called as the web app does, by cookie. */
function routeWork(app, browser, scale) {
  const owner = bearer(app, ADMIN_TOKEN);
  const examples = examplesFor(app, owner, scale);
  return [...Object.keys(CONTRACT), "GET /openapi.json", "PUT /import"].map((name) => ({
    name,
    async prepare() {
      const {
        client = name === "PUT /import" ? owner : browser,
        query,
        body,
        ...params
      } = (await examples[name]?.()) ?? {};
      const [method, template] = splitRoute(name);
      const path = `${template.replace(/:(\w+)/g, (_, key) => params[key])}?${new URLSearchParams(query)}`;
      if (CONTRACT[name]?.response === "socket") return async () => (await client.listen()).socket.close();
      return async () => {
        const response = await client.call(method, path, body);
        const answer = await response.text();
        if (!response.ok) throw new Error(`${name} answered ${response.status}: ${answer}`);
      };
    },
  }));
}

/** A command is answered before its request is, so sending it is all there is to time. */
function commandWork(app, channels, command, rounds) {
  return Object.entries(channels).map(([channel, send]) => ({
    name: `${command}, ${channel}`,
    rounds,
    // Only five exports are allowed in an hour.
    prepare: () => app.sql("DELETE FROM archives").then(() => () => send(command)),
  }));
}

/** The first round is counted, which takes time of its own, and is the warm-up for the others. */
async function measure(app, { prepare, rounds = ROUNDS }, latencyMs) {
  const times = [];
  let counts;
  for (let round = 0; round <= rounds; round++) {
    const run = await prepare();
    await app.meter({ d1: 0, r2: 0, rowsRead: 0, countsRows: round === 0, latencyMs, statements: {} });
    const startedAt = performance.now();
    await run();
    times.push(performance.now() - startedAt);
    counts ??= await app.meter();
    if (latencyMs) await app.meter({ latencyMs: 0 });
  }
  return { ...counts, ms: Math.round(median(times.slice(-rounds))) };
}

async function measureAll(scale, { latency, only = "" }) {
  // Takes events and runs nothing, so that no turn's work is counted as a route's.
  const sink = await listen(new Hono().post("/e/:key", (context) => context.json({ status: 200, ids: ["1"] })));
  const fakeSlack = await startFakeSlack();
  const app = await startStack({ ...slackSettings(fakeSlack), MAX_TRIGGERS: "100" });
  const results = new Map();
  async function record(work) {
    for (const each of work.filter(({ name }) => name.includes(only)))
      results.set(each.name, await measure(app, each, latency));
  }
  try {
    const [slack, chat, browser] = [
      slackUsers(app, fakeSlack),
      app.newChat(),
      await signIn(app, { token: ADMIN_TOKEN }),
    ];
    let thread;
    const say = {
      Telegram: (text) => app.say(chat, text),
      Slack: async (text) => (thread = await slack.say(text.replace(/^\//, "!"), thread)),
      API: (text) => bearer(app, ADMIN_TOKEN).json("POST", "/conversations/main/messages", { text }),
    };
    await populate(app, (text) => Promise.all(Object.values(say).map((send) => send(text))), scale);
    const listed = (await browser.json("GET", "/site")).me.commands.map(({ name }) => name);
    await record(routeWork(app, browser, scale).filter(({ name }) => DIAGNOSES.includes(name)));
    await app.settled();

    await app.restart({ INNGEST_DEV: sink.url });
    const routes = routeWork(app, await signIn(app, { token: ADMIN_TOKEN }), scale);
    await record(routes.filter(({ name }) => !DIAGNOSES.includes(name)));
    // /new empties the context, which others read.
    for (const command of new Set([...listed.filter((name) => name !== "new"), ...UNLISTED_COMMANDS, "new"]))
      await record(commandWork(app, say, `/${command}`));

    const [api, folder] = [apiAt({ url: app.url, token: ADMIN_TOKEN }), join(app.dataDir, "backup")];
    await record([
      { name: "/backup/*, a whole backup", rounds: 0, prepare: () => () => saveBackup(api, folder) },
      { name: "/restore/*, of that backup", rounds: 0, prepare: () => () => restoreBackup(api, folder, true) },
      ...commandWork(app, say, "/delete confirm", 0),
    ]);
    return results;
  } finally {
    // A backup reads whole tables, which the stack would report.
    await app.meter({ statements: {} });
    await Promise.all([app.stop(), fakeSlack.stop(), sink.stop()]);
  }
}

/** Every route and command on the usual amount of data of `population.ts`, and on ten times that. */
export async function timeRoutes(options) {
  const runs = [];
  for (const scale of SCALES) runs.push(await measureAll(scale, options));
  return [...runs[0].keys()].map((name) => {
    const both = (field) => runs.map((run) => run.get(name)[field]).join(" → ");
    return {
      "Usual → tenfold data": name,
      "Median ms": both("ms"),
      "D1 round trips": both("d1"),
      "R2 round trips": both("r2"),
      "Rows read": both("rowsRead"),
    };
  });
}
