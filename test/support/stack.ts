import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sendEvent, startEngine, syncApp } from "../../cli/local/engine.ts";
import { startWorker } from "../../cli/local/worker.ts";
import { untilUp } from "../../cli/server.ts";
import { bundleTestWorker } from "./build.ts";
import { MODEL_KEY, startFakeModel } from "./model/index.ts";
import { findTableScans } from "./plans.ts";
import { startTap } from "./tap.ts";
import { BOT_TOKEN, startFakeTelegram, textUpdate, WEBHOOK_SECRET } from "./telegram/index.ts";
import { sleep, until } from "./wait.ts";

export const ADMIN_TOKEN = "test-admin-token";

/** `newChat` hands these out, and they are all on the allow list. */
const FIRST_CHAT = 100_001;
const CHATS = 400;

/**
 * The real Worker in workerd, with real local D1 and R2, on whichever engine `npm start` would use.
 * `settings` may be a function of the stack, for those that name a fake's address.
 */
export async function startStack(settings = {}, { engine: startAnEngine = startEngine } = {}) {
  const dataDir = mkdtempSync(join(tmpdir(), "wasatch-test-"));
  const [script, model, telegram, engine] = await Promise.all([
    bundleTestWorker(),
    startFakeModel(),
    startFakeTelegram(),
    startAnEngine(dataDir),
  ]);
  const tap = await startTap(engine.url);
  const statements = {};
  let chats = 0;
  /** Previews are sent silently, and whether one is showing at a given moment depends on the machine's speed. */
  const repliesIn = (chatId) =>
    telegram.messagesIn(chatId).flatMap(({ text, params }) => (params.disable_notification ? [] : [text]));

  const stack = {
    dataDir,
    model,
    telegram,
    engine,
    tap,
    /** The Worker's log lines. */
    logs: [],
    /** A test that makes steps or requests fail says so. Otherwise a retry could hide a bug. */
    expectFaults() {
      stack.faultsExpected = true;
    },
    worker: undefined,
    url: "",

    /** Starts the Worker over the same data, with `changes` to its settings. */
    async boot(changes = {}) {
      const all = {
        ADMIN_TOKEN,
        ANTHROPIC_API_KEY: MODEL_KEY,
        LLM_BASE_URL: model.url,
        TELEGRAM_BOT_TOKEN: BOT_TOKEN,
        TELEGRAM_WEBHOOK_SECRET: WEBHOOK_SECRET,
        TELEGRAM_API_BASE: telegram.url,
        TELEGRAM_ALLOWED_CHATS: Array.from({ length: CHATS }, (_, index) => FIRST_CHAT + index).join(","),
        INNGEST_DEV: tap.url,
        INNGEST_SERVE_ORIGIN: tap.url,
        RATE_LIMIT_PER_MINUTE: "100000",
        DAILY_BUDGET_USD: "100000",
        MONTHLY_BUDGET_USD: "100000",
        MONTHLY_EXECUTIONS: "100000000",
        // Tests ask for heartbeats themselves.
        HEARTBEAT_CRON: "0 0 29 2 *",
        ...(typeof settings === "function" ? await settings(stack) : settings),
        ...changes,
      };
      const onLog = (line) => (process.env.SHOW_LOGS && console.log(line)) || stack.logs.push(line);
      stack.worker = await startWorker({ script, port: 0, dataDir, settings: all, onLog });
      stack.url = tap.workerUrl = stack.worker.url;
    },
    /** Ends workerd at once, whatever it is doing. */
    async kill() {
      Object.assign(statements, (await stack.meter()).statements);
      await stack.worker.stop();
    },
    async restart(changes) {
      await stack.kill();
      await stack.boot(changes);
    },
    async stop() {
      Object.assign(statements, (await stack.meter()).statements);
      const scans = await findTableScans(await stack.db(), statements);
      await engine.stop();
      await Promise.all([stack.worker, tap, model, telegram].map((part) => part.stop()));
      rmSync(dataDir, { recursive: true, force: true });
      if (scans.length > 0) throw new Error(`These queries scan a table:\n${scans.join("\n")}`);
    },

    fetch: (path, init) => fetch(stack.url + path, init),
    api: (path, { method, body, token = ADMIN_TOKEN, headers } = {}) =>
      stack.fetch(`/api/v1${path}`, {
        method: method ?? (body === undefined ? "GET" : "POST"),
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
        body: body === undefined ? undefined : JSON.stringify(body),
      }),
    db: () => stack.worker.miniflare.getD1Database("DB"),
    bucket: () => stack.worker.miniflare.getR2Bucket("WORKSPACE"),
    async sql(query, ...values) {
      const response = await stack.fetch("/__sql", { method: "POST", body: JSON.stringify({ query, values }) });
      const { results, error } = await response.json();
      if (error) throw new Error(`${error} in: ${query}`);
      return results;
    },
    /** Reads the storage meter, after applying `changes` to it. */
    meter: async (changes) =>
      (await stack.fetch("/__meter", changes && { method: "POST", body: JSON.stringify(changes) })).json(),
    /** Sends an event straight to the engine, as an operator's system would. */
    sendEvent: (name, data = {}) => sendEvent(engine.url, { name, data }),

    newChat: () => FIRST_CHAT + chats++,
    webhook: (update, secret = WEBHOOK_SECRET) =>
      stack.fetch("/webhooks/telegram", {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-Telegram-Bot-Api-Secret-Token": secret },
        body: JSON.stringify(update),
      }),
    async say(chatId, text, fields) {
      const response = await stack.webhook(textUpdate(chatId, text, fields));
      if (response.status !== 200) throw new Error(`The webhook answered ${response.status}: ${await response.text()}`);
    },
    /** Waits until a chat shows `count` replies, and returns all that it shows. */
    async replies(chatId, count = 1) {
      await until(() => repliesIn(chatId).length >= count, `${count} message(s) in chat ${chatId}`);
      return repliesIn(chatId);
    },
    /** Says something and returns the next message in the chat. */
    async ask(chatId, text, fields) {
      const before = repliesIn(chatId).length;
      await stack.say(chatId, text, fields);
      return (await stack.replies(chatId, before + 1))[before];
    },
    /** Has the model make these calls in one response, and returns the results that it is shown. */
    async tools(chatId, ...calls) {
      let results;
      const done = `Done ${crypto.randomUUID()}`;
      model.script = (request) => {
        if (request.results.length === 0) return { calls };
        results = request.results;
        return done;
      };
      await stack.say(chatId, "Use the tools.");
      await until(() => telegram.textsIn(chatId).includes(done), "the turn's answer");
      return results;
    },
    unfinished: () =>
      stack.sql(`SELECT 'turn' AS kind FROM turns WHERE status = 'running'
        UNION ALL SELECT 'message' FROM inbox WHERE body IS NOT NULL UNION ALL SELECT 'reply' FROM outbox WHERE status = 'unsent'`),
    /** Waits until no turn, message, reply or run is unfinished, so that "exactly once" can be asserted. */
    async settled() {
      let open;
      const isQuiet = async () => {
        open = [...(await stack.unfinished()), ...[...tap.runs.values()].filter((run) => !run.ended)];
        return open.length === 0;
      };
      // Longer than the real server takes to start a run.
      await until(async () => (await isQuiet()) && (await sleep(400, true)) && isQuiet()).catch((cause) => {
        throw new Error(`Still unfinished: ${JSON.stringify(open)}`, { cause });
      });
    },
    async heartbeat() {
      const beats = () =>
        [...tap.runs.values()].filter((run) => run.functionId.endsWith("heartbeat") && run.ended).length;
      const before = beats();
      await stack.sendEvent("agent.heartbeat.requested");
      await until(() => beats() > before, "the heartbeat");
    },
  };

  await stack.boot();
  await untilUp(() => syncApp(stack.url));
  return stack;
}
