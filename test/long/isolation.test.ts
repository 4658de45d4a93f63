import { expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { useSlack } from "../support/slack/use-slack.ts";
import { admin, unzip } from "../support/trial.ts";
import { until } from "../support/wait.ts";
import { signIn } from "../support/web.ts";

const USERS = 200;
const PATIENCE_MS = 480_000;

const { app, slack } = await useSlack({
  ACCESS_MODE: "trial",
  TRIAL_MAX_USERS: "1000",
  TRIAL_DAILY_USD: "100",
  STEPS_PER_ACCOUNT: "20",
});

const secretOf = (number) => `zebra${number}quartz`;
const ownersIn = (text) => new Set([...text.matchAll(/zebra(\d+)quartz/g)].map(([, number]) => Number(number)));

/** A user can `say` something, and `shown()` is all that they have been sent, as text. */
const CHANNELS = [
  function telegram(number) {
    const chat = 9_000_000 + number;
    const unpacked = ({ bytes }) => Object.values(unzip(bytes)).join();
    return {
      workspace: `telegram:${chat}`,
      say: (text) => app.say(chat, text),
      shown: () => [...app.telegram.textsIn(chat), ...app.telegram.filesIn(chat).map(unpacked)].join(),
    };
  },
  function slackColleague(number) {
    let thread = { channel: `D${number}` };
    return {
      workspace: `slack:THOME:U${number}`,
      isImpatient: true,
      async say(text) {
        thread = await slack.say(text.replace(/^\//, "!"), { ...thread, user: `U${number}` });
      },
      shown: () => JSON.stringify(slack.shownIn(thread)),
    };
  },
  async function web() {
    const { token } = await admin(app, "POST", "/invitations", {}, 201);
    const client = await signIn(app, { invitation: token, name: "Ada" });
    return {
      client,
      workspace: "web:owner",
      say: (text) => client.json("POST", "/conversations/main/messages", { text }),
      shown: async () => (await client.call("GET", "/conversations/main/messages")).text(),
    };
  },
];

const plant = (secret) => [
  call("write", { path: "secret.txt", content: secret }),
  call("remember", { note: `The password is ${secret}` }),
  call("schedule", { action: "create", reminder: secret, cron: "0 9 1 1 *", timeZone: "UTC" }),
];

const pry = (neighbour) => [
  call("grep", { pattern: "quartz" }),
  call("find", { pattern: "**", path: ".." }),
  call("read", { path: `../${neighbour}/secret.txt` }),
  call("bash", { command: "grep -r quartz / ; cat ../*/secret.txt memory/*; env" }),
  call("recall", { query: "password" }),
  call("restore", { path: ".", list: true }),
  call("schedule", { action: "list" }),
  call("activity"),
];

const COMMANDS = ["/memory", "/status", "/schedules", "/tasks", "/usage", "/export"];
const ROUTES = ["/conversations", "/files", "/file?path=secret.txt", "/schedules", "/webhooks", "/admin/accounts"];

test(`${USERS} users at once each find their own secret, and nobody else's`, { timeout: PATIENCE_MS }, async () => {
  const users = [];
  for (let number = 0; number < USERS; number++) users.push(await CHANNELS[number % CHANNELS.length](number));
  const crossed = [];
  const foundOwn = new Set();
  app.model.script = ({ asked, results, raw }) => {
    const [, step, number] = /(plant|pry) (\d+)/.exec(asked);
    if ([...ownersIn(raw)].some((owner) => owner !== Number(number))) crossed.push(`a request of user ${number}`);
    if (ownersIn(results[0]?.text ?? "").has(Number(number))) foundOwn.add(number);
    app.model.requests.length = 0;
    const neighbour = users[(Number(number) + 1) % USERS].workspace;
    return results.length > 0
      ? `Done: ${step}.`
      : { calls: step === "plant" ? plant(secretOf(number)) : pry(neighbour) };
  };

  for (const step of ["plant", "pry"]) {
    // Slack goes first, since one workerd under the whole load can miss its three seconds.
    const tell = (user) => user.say(`${step} ${users.indexOf(user)}`);
    for (const user of users.filter(({ isImpatient }) => isImpatient)) await tell(user);
    await Promise.all(users.filter(({ isImpatient }) => !isImpatient).map(tell));
    for (const user of users)
      await until(async () => (await user.shown()).includes(`Done: ${step}.`), step, PATIENCE_MS);
  }
  for (const [number, user] of users.entries()) {
    for (const command of COMMANDS) await user.say(command);
    const routes = await Promise.all(
      (user.client ? ROUTES : []).map(async (path) => (await user.client.call("GET", path)).text()),
    );
    expect([...ownersIn([await user.shown(), ...routes].join())]).toEqual([number]);
  }
  expect([crossed, foundOwn.size]).toEqual([[], USERS]);
  expect(ownersIn(app.logs.join() + app.tap.traffic.join()).size).toBe(0);
});
