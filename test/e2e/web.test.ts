import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { useSlack } from "../support/slack/use-slack.ts";
import { ADMIN_TOKEN } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { askForLink, bearer, clientOf, signIn, signInFromTelegram } from "../support/web.ts";

const GROUP = -5;
const { app, slack } = await useSlack({
  ACCESS_MODE: "trial",
  TELEGRAM_ALLOWED_CHATS: [GROUP, ...Array.from({ length: 20 }, (_, n) => 100_001 + n)].join(),
});
const owner = bearer(app, ADMIN_TOKEN);
const stranger = clientOf(app);
const textsOf = ({ items }) => items.map(({ text }) => text);

describe("live events", () => {
  test("stream an answer, without reasoning, to the sockets that follow its conversation", async () => {
    const other = await signInFromTelegram(app);
    const [here, elsewhere, others] = await Promise.all([
      owner.listen("?conversation=live"),
      owner.listen("?conversation=idle"),
      other.listen(),
    ]);
    const answer = "Take the early train to the coast.";
    app.model.script = () => ({ thinking: "PRIVATE-71", text: answer, streamMs: 900 });
    const timeline = await owner.say("live", "How?");
    await until(() => here.events.at(-1)?.type === "changed" && here.events.at(-2)?.type === "clear");

    const previews = here.events.filter(({ type }) => type === "text").map(({ text }) => text);
    expect(previews[0].length).toBeLessThan(answer.length);
    expect(previews.filter((text) => !answer.startsWith(text))).toEqual([]);
    expect(textsOf(timeline)).toEqual(["How?", answer]);
    expect(JSON.stringify([here.events, timeline])).not.toContain("PRIVATE-71");
    for (const { socket } of [elsewhere, others]) socket.send("ping");
    await until(() => elsewhere.events.length > 0 && others.events.length > 0);
    expect([elsewhere.events, others.events]).toEqual([["pong"], ["pong"]]);
  });

  test("end with their credential, and a socket that its client closes is let go", async () => {
    const { id, token } = await owner.json("POST", "/tokens", { label: "socket" });
    const [revoked, leaving] = await Promise.all([bearer(app, token).listen(), owner.listen()]);
    await owner.call("DELETE", `/tokens/${id}`);
    leaving.socket.close(1000);
    await until(() => revoked.socket.readyState !== WebSocket.OPEN && leaving.closedWith, "both sockets to close");
    expect(leaving.closedWith).toBe(1000);
    expect((await bearer(app, token).listen()).opened).toBe(false);
  });
});

describe("the timeline", () => {
  test("pairs calls with results, opens a sub-agent's work, and pages both ways", async () => {
    app.model.script = ({ isSubAgent, results }) =>
      results.length > 0
        ? `${isSubAgent ? "Inner" : "Outer"} answer`
        : { calls: [isSubAgent ? call("ls") : call("delegate_task", { task: "Look" })] };
    const { items } = await owner.say("tools", "Go");
    const read = (query) => owner.json("GET", `/conversations/tools/timeline?${query}`);
    const { key } = items[1].calls[0];
    expect(items).toMatchObject([
      { type: "user" },
      { calls: [{ name: "delegate_task" }] },
      { call: key, text: "Inner answer" },
      { text: "Outer answer" },
    ]);
    expect((await read(`task=${key}`)).items).toMatchObject([
      { text: "Look" },
      { calls: [{ name: "ls" }] },
      { type: "result" },
      { text: "Inner answer" },
    ]);

    const newest = await read("limit=3");
    const oldest = await read(`limit=3&before=${newest.before}`);
    expect([...oldest.items, ...newest.items]).toEqual(items);
    expect(oldest.before).toBeUndefined();
    expect(await read(`limit=2&after=${items[0].id}`)).toMatchObject({ items: items.slice(1, 3), more: true });
    expect((await owner.json("GET", "/conversations")).conversations[0]).toMatchObject({ id: "tools", title: "Go" });
  });
});

describe("signing in", () => {
  test("a /web link survives a preview, works once, and opens the chat's own workspace and account", async () => {
    const chatId = app.newChat();
    await app.tools(chatId, call("write", { path: "mine.txt", content: "from Telegram" }));
    const { url, code } = await askForLink(app, chatId);
    expect((await fetch(url)).status).toBe(200);
    const user = await signIn(app, { link: code });
    expect(await stranger.status("POST", "/session", { link: code })).toBe(401);
    expect(user.cookie).toMatch(/HttpOnly.*SameSite=Strict/);

    app.model.steps([call("read", { path: "mine.txt" })]);
    expect(textsOf(await user.say("main", "Read it"))).toContain("from Telegram");
    expect(await app.sql("SELECT account_id FROM turns ORDER BY id DESC LIMIT 1")).toEqual([
      { account_id: `telegram:${chatId}` },
    ]);
  });

  test("someone from a Slack team on trial spends the team's allowance, and stays on trial", async () => {
    await slack.install({ id: "TWEB", installer: "UWEB" });
    const thread = await slack.say("!web", { team: "TWEB", user: "UWEB", channel: "DWEB" });
    const [, link] = await until(() => /sign-in\/(\w+)/.exec(JSON.stringify(slack.postsIn(thread))), "a link");
    const user = await signIn(app, { link });
    expect(textsOf(await user.say("main", "Hello"))).toContain("Echo: Hello");
    expect(await user.json("GET", "/usage")).toMatchObject({ messagesToday: 1, trialEndsAt: expect.any(Number) });
    expect(await app.sql("SELECT role FROM accounts WHERE id = 'slack:TWEB'")).toEqual([{ role: "trial" }]);
    expect(await app.sql("SELECT DISTINCT workspace_id FROM conversations WHERE key LIKE '%TWEB%'")).toEqual([
      { workspace_id: "slack:TWEB:UWEB" },
    ]);
  });

  test("/web gives no link in a group", async () => {
    const before = await app.sql("SELECT id FROM credentials");
    expect(await app.ask(GROUP, "/web@wasatch_test_bot")).toContain("private chat");
    expect(await app.sql("SELECT id FROM credentials")).toEqual(before);
  });

  test("a link is no session or token, expires, and is then swept away", async () => {
    const { code } = await askForLink(app, app.newChat());
    expect(await bearer(app, code).status("GET", "/files")).toBe(401);
    await app.sql("UPDATE credentials SET expires_at = 1 WHERE kind = 'link'");
    expect(await stranger.status("POST", "/session", { link: code })).toBe(401);
    await app.heartbeat();
    expect(await app.sql("SELECT id FROM credentials WHERE kind = 'link'")).toEqual([]);
  });

  test("a cookie counts for writes and sockets only from the app's own origin", async () => {
    const user = await signIn(app, { token: ADMIN_TOKEN });
    for (const Origin of ["http://127.0.0.1:1", "null", ""]) {
      expect(await user.status("POST", "/tokens", { label: "x" }, { Origin })).toBe(403);
      expect(await stranger.status("POST", "/session", { token: ADMIN_TOKEN }, { Origin })).toBe(403);
      expect((await user.listen("", { Origin })).opened).toBe(false);
    }
    expect((await user.listen()).opened).toBe(true);
    expect(await user.status("DELETE", "/session")).toBe(204);
    expect(await user.status("GET", "/files")).toBe(401);
  });

  test("every route but the two of signing in needs a credential, and /admin the owner's", async () => {
    const user = await signInFromTelegram(app);
    const { paths } = await stranger.json("GET", "/openapi.json");
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => [method.toUpperCase(), path.replace(/{\w+}/g, "1")]),
    );
    const open = [];
    for (const route of routes) {
      if ((await stranger.status(...route)) !== 401) open.push(route.join(" "));
      if (route[1].startsWith("/admin")) expect(await user.status(...route)).toBe(403);
    }
    expect(open).toEqual(["GET /site", "POST /session"]);
    expect(paths["/conversations/{id}/messages"].post.requestBody.content["application/json"].schema.required).toEqual([
      "text",
    ]);
  });

  test("someone who is blocked can read and delete, and add nothing", async () => {
    const user = await signInFromTelegram(app);
    await user.call("PUT", "/file?path=a.txt", new Blob(["a"]));
    await app.sql("UPDATE accounts SET blocked = true WHERE id = ?", `telegram:${user.chatId}`);
    expect(await user.status("POST", "/conversations/x/messages", { text: "hi" })).toBe(403);
    expect(await user.status("PUT", "/file?path=b.txt", new Blob(["b"]))).toBe(403);
    expect(await user.status("POST", "/tokens", { label: "x" })).toBe(403);
    expect(await user.status("GET", "/file?path=a.txt")).toBe(200);
    expect(await user.status("DELETE", "/file?path=a.txt")).toBe(204);
  });
});

test("one user's ids mean nothing to another", async () => {
  const [ada, bob] = [await signInFromTelegram(app), await signInFromTelegram(app)];
  await ada.call("PUT", "/file?path=secret.txt", new Blob(["8264"]));
  await ada.say("diary", "My code is 8264");
  const made = {
    tokens: await ada.json("POST", "/tokens", { label: "8264" }),
    schedules: await ada.json("POST", "/schedules", {
      kind: "reminder",
      text: "8264",
      cron: "0 9 * * *",
      timeZone: "UTC",
    }),
    webhooks: await ada.json("POST", "/webhooks", { instruction: "8264" }),
  };
  const roundabout = encodeURIComponent(`../telegram:${ada.chatId}/diary`);
  for (const path of [
    "/conversations",
    "/conversations/diary/messages",
    `/conversations/${roundabout}/timeline`,
    "/file?path=secret.txt",
    "/schedules",
    "/webhooks",
  ]) {
    expect(await (await bob.call("GET", path)).text()).not.toMatch(/"8264|is 8264|^8264/);
  }
  expect(await bob.status("POST", "/conversations/x/messages", { text: "", files: ["secret.txt"] })).toBe(404);
  expect(await bob.status("PATCH", `/schedules/${made.schedules.id}`, { paused: true })).toBe(400);
  for (const [kind, { id }] of Object.entries(made)) {
    expect((await bob.call("DELETE", `/${kind}/${id}`)).ok).toBe(false);
    expect(await ada.status("DELETE", `/${kind}/${id}`)).toBe(204);
  }
});

describe("files", () => {
  test("are never served as a page or a script", async () => {
    for (const name of ["page.html", "logo.svg", "app.js", 'ü "x".pdf']) {
      const path = `/file?path=${encodeURIComponent(name)}`;
      await owner.call("PUT", path, new Blob(["<script>alert(1)</script>"]));
      const response = await owner.call("GET", path);
      expect(Object.fromEntries(response.headers)).toMatchObject({
        "content-type": "application/octet-stream",
        "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent(name)}`,
        "content-security-policy": expect.stringContaining("sandbox"),
        "x-content-type-options": "nosniff",
      });
      expect(await response.text()).toBe("<script>alert(1)</script>");
    }
  });

  test("are offered for editing only if saving keeps their bytes, and a stale save is refused", async () => {
    const put = (query, content) => owner.call("PUT", `/file?path=${query}`, new Blob([content]));
    await put("wide.txt", Buffer.from("\ufeffhi", "utf16le"));
    expect(await owner.json("GET", "/file/text?path=wide.txt")).toMatchObject({ text: "hi", isEditable: false });
    await put("win.txt", "\ufeffa\r\n");
    const { text, version } = await owner.json("GET", "/file/text?path=win.txt");
    expect(text).toBe("\ufeffa\r\n");
    expect((await put(`win.txt&version=${version}`, "b")).status).toBe(200);
    expect((await put(`win.txt&version=${version}`, "c")).status).toBe(409);
    expect((await put("win.txt&version=none", "c")).status).toBe(409);
    expect(await owner.status("DELETE", "/file?path=skills/memory.md")).toBe(400);
    expect(await (await put("../out.txt", "c")).json()).toEqual({
      error: expect.stringContaining("outside the workspace"),
    });
  });
});

test("a message over the rate limit is refused with the time to wait", async () => {
  await app.restart({ RATE_LIMIT_PER_MINUTE: "1" });
  const user = await signInFromTelegram(app);
  // Three, since the minute may turn between two.
  const answers = await Promise.all(
    [1, 2, 3].map(() => user.call("POST", "/conversations/x/messages", { text: "hi" })),
  );
  const refused = answers.find(({ status }) => status === 429);
  expect(Number(refused.headers.get("Retry-After"))).toBeGreaterThan(0);
  expect((await refused.json()).error).toContain("too many messages");
  await app.settled();
  await app.restart();
});

test("the terminal takes piped lines in turn, and a number for a button", async () => {
  app.model.script = ({ asked, results }) =>
    asked === "first"
      ? "One \u001b[2Jplain"
      : results.length > 0
        ? `Got ${results[0].text}`
        : { calls: [call("ask_user", { question: "Which?", options: ["tea", "coffee"] })] };
  const child = spawn(process.execPath, ["--import", "tsx", "cli/main.ts", "chat", "--url", app.url], {
    env: { ...process.env, ADMIN_TOKEN },
  });
  child.stdin.end("first\n\nsecond\n2\n");
  const [output, errors, [code]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, "close"),
  ]);
  expect([code, errors.join("")]).toEqual([0, "› ask_user Which?\n"]);
  expect(output.join("")).toMatch(
    /^One \[2Jplain\n\nWhich\?.* {2}1\. tea\n {2}2\. coffee\n.*Got [^\n]*coffee[^\n]*\n\n$/s,
  );
});

test("changing the settings ends what they had allowed", async () => {
  const [browser, user] = [await signIn(app, { token: ADMIN_TOKEN }), await signInFromTelegram(app)];
  const { token } = await browser.json("POST", "/tokens", { label: "old" });
  await app.restart({ ADMIN_TOKEN: "another-admin-token", TELEGRAM_ALLOWED_CHATS: "1", ACCESS_MODE: "private" });
  const onNewPort = ({ headers }) => clientOf(app, { Cookie: headers.Cookie.replace(/\d+/, new URL(app.url).port) });
  expect(await onNewPort(browser).status("GET", "/files")).toBe(401);
  expect(await bearer(app, token).status("GET", "/files")).toBe(401);
  expect(await onNewPort(user).status("POST", "/conversations/x/messages", { text: "hi" })).toBe(403);
});
