import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { useSlack } from "../support/slack/use-slack.ts";
import { person, textUpdate } from "../support/telegram/index.ts";
import {
  admin,
  BOT_MENTION,
  changeAccount,
  everythingStored,
  ledgerOf,
  newStranger,
  newTrial,
  placesHolding,
  unzip,
} from "../support/trial.ts";
import { createGate, until } from "../support/wait.ts";

const { app, slack } = await useSlack();

const invite = (body = {}) => admin(app, "POST", "/invitations", body, 201);
const isOfOwner = async (chat) =>
  (await app.sql("SELECT of_owner FROM workspaces WHERE id = ?", `telegram:${chat}`))[0].of_owner;

/** Has the model keep what it is told in a file, a note and a schedule. */
function keepEverything() {
  app.model.script = ({ asked, results }) => {
    const [secret] = asked.match(/SECRET-\w+/) ?? [];
    if (results.length > 0 || !secret) return "Kept.";
    const calls = [
      call("write", { path: "private/diary.txt", content: secret }),
      call("remember", { note: secret }),
      call("delegate_scheduled_task", { task: secret, scheduledFor: new Date(Date.now() + 3_600_000).toISOString() }),
    ];
    return { thinking: "PRIVATE-71", calls };
  };
}

describe("in private mode", () => {
  test("the first claim to be used closes every other", async () => {
    const [spare, used] = [await invite({ role: "owner" }), await invite({ role: "owner" })];
    // Set-up makes claims only for a bot that Telegram can reach.
    await app.sql("UPDATE invitations SET claim = true");
    expect(await app.ask(newStranger(), `/start ${used.token}`)).toContain("now the owner");
    expect(await app.ask(newStranger(), `/start ${spare.token}`)).toContain("withdrawn");
  });

  test("an invitation admits one person once, and revoking it shuts them out", async () => {
    const { id, token, links } = await invite({ note: "For Ada" });
    expect(links).toEqual({
      web: `${app.url}/#/invitation/${token}`,
      telegram: `https://t.me/wasatch_test_bot?start=${token}`,
      slack: `${app.url}/slack/install?invitation=${token}`,
    });
    const rivals = Array.from({ length: 4 }, newStranger);
    const answers = await Promise.all(rivals.map((chat) => app.ask(chat, `/start ${token}`)));
    expect(answers.filter((text) => text.includes("has been used"))).toHaveLength(3);
    const guest = rivals[answers.findIndex((text) => text.includes("accepted"))];
    expect(await app.ask(guest, "hello")).toBe("Echo: hello");
    expect(
      await app.ask(
        rivals.find((chat) => chat !== guest),
        "hello",
      ),
    ).toContain("private");
    expect((await admin(app, "GET", "/invitations")).invitations[0]).toMatchObject({
      id,
      status: "used",
      usedBy: `telegram:${guest}`,
    });
    expect(await placesHolding(app, token)).toEqual([]);

    await admin(app, "DELETE", `/invitations/${id}`, undefined, 204);
    expect(await app.ask(guest, `/start ${token}`)).toContain("withdrawn");
    expect(await app.ask(guest, "hello")).toContain("private");
    expect(await app.ask(guest, "/delete confirm")).toContain("deleted");
  });

  test("an expired invitation admits nobody", async () => {
    const { token } = await invite({ days: 1e-9 });
    expect(await app.ask(newStranger(), `/start ${token}`)).toContain("expired");
  });

  test("only an owner's link makes an owner, and their workspace follows their role", async () => {
    const chat = app.newChat();
    await app.ask(chat, "I am first");
    expect(await isOfOwner(chat)).toBe(0);
    expect(await app.ask(chat, `/start ${(await invite({ role: "owner" })).token}`)).toContain("now the owner");
    await app.ask(chat, `/start ${(await invite()).token}`);
    expect(await app.ask(chat, "/usage")).toContain("daily budget");
    expect(await isOfOwner(chat)).toBe(1);
    await changeAccount(app, `telegram:${chat}`, { role: "member" });
    expect(await isOfOwner(chat)).toBe(0);
    expect(await app.ask(chat, "/usage")).not.toContain("daily budget");
  });

  test("in Slack the owner is one person, never the team", async () => {
    await slack.ask((await invite({ role: "owner" })).token, { user: "UBOSS", channel: "DBOSS" });
    expect(await slack.ask("!usage", { user: "UBOSS", channel: "DBOSS" })).toContain("daily budget");
    expect(await slack.ask("!usage")).not.toContain("daily budget");
    const { accounts } = await admin(app, "GET", "/accounts?after=slack:&limit=2");
    expect(accounts.map(({ role }) => role)).toEqual(["member", "owner"]);
    await admin(app, "PATCH", `/accounts/${accounts[0].id}`, { role: "owner" }, 400);
  });

  test("someone in a listed group is not thereby admitted in private", async () => {
    const [user, group] = [newStranger(), -4242];
    await app.restart({ TELEGRAM_ALLOWED_CHATS: String(group) });
    expect(await app.ask(group, "/tasks", { from: person(user) })).not.toContain("private");
    expect(await app.ask(user, "hello")).toContain("private");
    await app.restart({ ACCESS_MODE: "trial" });
  });
});

describe("the operator", () => {
  test("blocks an account in the middle of its turn", async () => {
    const chat = await newTrial(app);
    app.model.script = async () => {
      await changeAccount(app, `telegram:${chat}`, { blocked: true });
      return { calls: [call("ls")] };
    };
    expect(await app.ask(chat, "Go")).toContain("turned off your access");
    expect(await app.ask(chat, "/tasks")).toContain("turned off your access");
    expect(await app.ask(chat, "/usage")).toContain("1 of 30");
    expect(app.model.requests).toHaveLength(1);
  });

  test("blocks someone from stopping other people's turns in a group", async () => {
    const [asker, blocked] = [await newTrial(app), await newTrial(app, { blocked: true })];
    const inGroup = (id) => ({ from: { id, is_bot: false, first_name: "Ada" }, entities: [BOT_MENTION] });
    app.model.script = async () => {
      await app.say(-asker, "/stop", { from: inGroup(blocked).from });
      return "Finished.";
    };
    await app.say(-asker, "@wasatch_test_bot go", inGroup(asker));
    expect(await app.replies(-asker, 2)).toEqual([expect.stringContaining("Only someone"), "Finished."]);
  });

  test("sees usage, failures and a turn's timeline, and nobody's words", async () => {
    const chat = await newTrial(app);
    const accountId = `telegram:${chat}`;
    app.model.steps([[call("write", { path: "zebra", content: "zebra" }), call("read", { path: "gone" })]], "zebra");
    await app.ask(chat, "zebra");
    app.model.script = () => ({ status: 401, message: "Bad key" });
    await app.ask(chat, "zebra");
    const usd = (await ledgerOf(app, accountId)).reduce((sum, { micros }) => sum + micros, 0) / 1e6;

    const { turns } = await admin(app, "GET", "/turns?limit=2");
    const timeline = await admin(app, "GET", `/turns/${turns[1].id}`);
    const model = { kind: "model", inputTokens: expect.any(Number), usd: expect.any(Number), ms: expect.any(Number) };
    expect(timeline.turn).toMatchObject({ accountId, channel: "telegram", status: "answered", usd });
    expect(app.tap.runs.has(timeline.turn.runId)).toBe(true);
    expect(timeline.steps).toMatchObject([
      model,
      { name: "write", failed: false },
      { name: "read", failed: true },
      model,
    ]);
    const usage = await admin(app, "GET", `/usage?days=2&accountId=${accountId}`);
    const ms = turns[1].endedAt - turns[1].createdAt;
    expect(usage.days).toMatchObject([
      { turns: 0 },
      { usd, messages: 2, turns: 2, failedTurns: 1, medianMs: ms, p95Ms: ms },
    ]);
    const failures = await admin(app, "GET", "/failures");
    expect(failures.turns[0]).toMatchObject({ id: turns[0].id, error: expect.stringContaining("Bad key") });
    const { accounts } = await admin(app, "GET", "/accounts");
    expect(accounts.find(({ id }) => id === accountId)).toMatchObject({ name: "Ada", messagesToday: 2, usdToday: usd });
    expect(JSON.stringify([turns, timeline, usage, failures, accounts])).not.toContain("zebra");
  });

  test("is told what is wrong with a request", async () => {
    const id = `telegram:${await newTrial(app, { role: "member" })}`;
    await app.api("/conversations/main/messages", { body: { text: "/usage" } });
    for (const change of [{ role: "king" }, { dailyUsd: -1 }, { dailyUSD: 1 }, { trialEndsAt: 1 }]) {
      await admin(app, "PATCH", `/accounts/${id}`, change, 400);
    }
    await admin(app, "PATCH", "/accounts/web:owner", { blocked: true }, 400);
    await admin(app, "PATCH", "/accounts/nobody", {}, 404);
    await admin(app, "GET", "/turns/x", undefined, 400);
    await admin(app, "GET", "/turns/999999", undefined, 404);
    await admin(app, "DELETE", "/invitations/none", undefined, 404);
    expect((await app.api("/admin/accounts", { token: "wrong" })).status).toBe(401);
  });
});

describe("/export", () => {
  test("sends transcripts, memory, schedules and files as one archive, and never in a group", async () => {
    const chat = await newTrial(app);
    keepEverything();
    await app.ask(chat, "SECRET-export");
    expect(await app.ask(-chat, "/export")).toContain("private chat");
    await app.ask(chat, "/export");
    const files = unzip(app.telegram.filesIn(chat)[0].bytes);
    expect(Object.keys(files).filter((name) => files[name].includes("SECRET-export"))).toEqual([
      `conversations/telegram-${chat}.jsonl`,
      "schedules.json",
      expect.stringMatching(/^files\/memory\//),
      "files/private/diary.txt",
    ]);
    const lines = String(files[`conversations/telegram-${chat}.jsonl`]).trim().split("\n");
    expect(lines.map((line) => JSON.parse(line).kind)).toEqual([
      "user",
      "assistant",
      "result",
      "result",
      "result",
      "assistant",
    ]);
    expect(lines.join()).not.toContain("PRIVATE-71");

    for (let again = 0; again < 4; again++) await app.ask(chat, "/export");
    expect(await app.ask(chat, "/export")).toContain("too many exports");
    await app.sql("UPDATE archives SET expires_at = 0");
    await app.heartbeat();
    expect((await placesHolding(app, "SECRET-export")).join()).not.toContain("exports/");
  });

  test("streams a large one from a link that expires", async () => {
    const chat = app.newChat();
    const bytes = randomBytes(9 * 2 ** 20);
    await app.ask(chat, "Keep this", {
      text: undefined,
      document: { ...app.telegram.host(bytes), file_name: "big.bin" },
    });
    const [link] = (await app.ask(chat, "/export")).match(/http\S+/);
    const files = unzip(await (await fetch(link)).arrayBuffer());
    expect(
      Object.entries(files)
        .find(([name]) => name.endsWith("big.bin"))[1]
        .equals(bytes),
    ).toBe(true);
    await app.sql("UPDATE archives SET expires_at = 0");
    expect((await fetch(link)).status).toBe(404);
    await app.say(chat, "/delete confirm");
  });
});

describe("/delete", () => {
  test("asks first, then leaves nothing of that person anywhere, and wins against a running turn", async () => {
    const chat = await newTrial(app);
    keepEverything();
    await app.ask(chat, "SECRET-gone", { from: person(chat, "SECRET-gone") });
    await app.ask(chat, "/export");
    await app.ask(chat, "/delete");
    expect(await app.ask(chat, `/delete confirm ${Date.now() - 3_600_000}`)).toContain("cannot be undone");
    expect((await placesHolding(app, "SECRET-gone")).length).toBeGreaterThan(4);

    const [gate, script] = [createGate(), app.model.script];
    app.model.script = (request) => gate.wait().then(() => script(request));
    await app.say(chat, "SECRET-gone again");
    await gate.reached;
    await app.webhook(app.telegram.press(chat, "Delete everything"));
    gate.open();
    await app.settled();
    expect(app.telegram.textsIn(chat).at(-1)).toContain("I have deleted");
    expect(await placesHolding(app, "SECRET-gone")).toEqual([]);

    await (await app.bucket()).put(`workspaces/telegram%3A${chat}/late`, "SECRET-gone");
    await app.sql("UPDATE erased_workspaces SET erased_at = erased_at - 3600000");
    await app.heartbeat();
    await until(async () => (await app.sql("SELECT * FROM erased_workspaces")).length === 0);
    expect(await placesHolding(app, "SECRET-gone")).toEqual([]);
    expect(await app.ask(chat, "/usage")).toContain("2 of 30");
  });

  test("that is delivered again spares what was said since", async () => {
    const chat = await newTrial(app);
    const update = textUpdate(chat, "/delete confirm");
    await app.webhook(update);
    await app.ask(chat, "SECRET-since");
    await app.webhook(update);
    expect(await placesHolding(app, "SECRET-since")).toContain("transcript");
  });

  test("cancels the person's schedules in a group, whose own data takes an administrator", async () => {
    const [chat, group] = [await newTrial(app), -5151];
    const from = person(chat);
    keepEverything();
    await app.say(group, "@wasatch_test_bot SECRET-group", { from, entities: [BOT_MENTION] });
    await until(() => app.telegram.textsIn(group).includes("Kept."));
    expect(await placesHolding(app, "SECRET-group")).toContain("schedules");
    await app.ask(chat, "/delete confirm");
    expect(await app.ask(group, "/delete here confirm", { from })).toContain("administrator");
    expect(await placesHolding(app, "SECRET-group")).toContain("transcript");
    expect(await placesHolding(app, "SECRET-group")).not.toContain("schedules");
    app.telegram.admins[group] = [chat];
    await app.ask(group, "/delete here confirm", { from });
    expect(await placesHolding(app, "SECRET-group")).toEqual([]);
  });

  test("in Slack spares colleagues, and takes the installer for a channel or the team", async () => {
    const team = "TERASE";
    await slack.install({ id: team, installer: "UIVY" });
    const as = (user, channel = `D${user}`) => ({ team, user, channel });
    const say = async (text, from) => {
      const thread = await slack.say(from.channel === "C1" ? `<@UBOT> ${text}` : text, from);
      return (await until(() => slack.postsIn(thread).find((post) => !post.text.includes("free trial")))).text;
    };
    const kept = async () => {
      const stored = await everythingStored(app);
      return ["ada", "bob", "all"].filter((name) => stored.some(({ text }) => text.includes(`SECRET-${name}`)));
    };
    keepEverything();
    await Promise.all([
      say("SECRET-ada", as("UADA")),
      say("SECRET-bob", as("UBOB")),
      say("SECRET-all", as("UBOB", "C1")),
    ]);
    const bobs = await placesHolding(app, "SECRET-bob");

    await say("!delete confirm", as("UADA"));
    expect(await say("!delete here confirm", as("UADA", "C1"))).toContain("installed me");
    expect(await say("!delete team confirm", as("UADA"))).toContain("installed me");
    expect(await kept()).toEqual(["bob", "all"]);
    expect(await placesHolding(app, "SECRET-bob")).toEqual(bobs);
    await say("!delete here confirm", as("UIVY", "C1"));
    expect(await kept()).toEqual(["bob"]);
    await say("!delete team confirm", as("UIVY"));
    expect(await kept()).toEqual([]);
  });
});

describe("an expired trial", () => {
  test("is told, keeps its data for the grace period, then loses it and cannot start again", async () => {
    const [chat, promoted] = [await newTrial(app), await newTrial(app)];
    keepEverything();
    await Promise.all([app.ask(chat, "SECRET-old"), app.ask(promoted, "SECRET-safe")]);
    const group = -6161;
    for (const [index, user] of [chat, promoted].entries()) {
      await app.say(group, "@wasatch_test_bot SECRET-shared", { from: person(user), entities: [BOT_MENTION] });
      await until(() => app.telegram.textsIn(group).filter((text) => text === "Kept.").length > index);
    }
    for (const each of [chat, promoted]) await changeAccount(app, `telegram:${each}`, { trialEndsAt: Date.now() });
    await app.heartbeat();
    const inAWeek = new Date(Date.now() + 7 * 86_400_000).toISOString().slice(0, 10);
    for (const each of [chat, promoted]) expect((await app.replies(each, 2))[1]).toContain(`deleted at ${inAWeek}`);
    expect(await app.ask(chat, "Hello?")).toContain("trial has ended");
    await app.heartbeat();
    expect(await placesHolding(app, "SECRET-old")).toContain("transcript");

    await app.ask(promoted, `/start ${(await invite()).token}`);
    await app.sql("UPDATE accounts SET expiry_due_at = 1 WHERE expiry_step = 'remove'");
    await app.heartbeat();
    await app.settled();
    expect(await placesHolding(app, "SECRET-old")).toEqual([]);
    for (const kept of ["SECRET-safe", "SECRET-shared"]) expect(await placesHolding(app, kept)).toContain("transcript");
    expect(await app.ask(chat, "/usage")).toContain("trial ended");
  });
});
