import { expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { ADMIN_TOKEN } from "../support/stack.ts";
import { useStack } from "../support/use-stack.ts";
import { askForLink, bearer } from "../support/web.ts";
import { follow, inspect, press, say, seen, useBrowser } from "./use-browser.ts";

const app = useStack();
const browser = useBrowser(app);
const owner = bearer(app, ADMIN_TOKEN);

const secretOn = (page) => page.locator(".secret code").first().innerText();
const contentOf = async (path) =>
  Buffer.from(await (await owner.call("GET", `/file?path=${path}`)).arrayBuffer()).toString();

test("the owner signs in with the admin token, and out again", async () => {
  const page = await browser.open();
  await page.getByLabel("Admin token").fill("wrong");
  await press(page, "Sign in");
  await seen(page.getByRole("alert"), "That token is wrong.");
  await inspect(page, "sign-in");
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await follow(page, "Account");
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.getByLabel("What it is for").fill("Scripts");
  await press(page, "Make a token");
  const script = bearer(app, await secretOn(page));
  expect(await script.status("GET", "/files")).toBe(200);
  await inspect(page, "account");
  await press(page, "Revoke");
  await expect.poll(() => script.status("GET", "/files")).toBe(401);
  await press(page, "Sign out");
  await page.getByLabel("Admin token").waitFor();
});

test("files are uploaded, viewed, edited and deleted, and none runs", async () => {
  const page = await browser.openAsOwner();
  await page.setViewportSize({ width: 375, height: 720 });
  await press(page, "Menu");
  await follow(page, "Files");
  await seen(page, "skills");
  await inspect(page, "files-new");
  const hostile = "<img src=x onerror=alert(1)>.svg";
  const file = (name, text) => ({ name, mimeType: "text/html", buffer: Buffer.from(text) });
  await page
    .locator("input[type=file]")
    .setInputFiles([
      file(hostile, '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'),
      file("win.txt", "\ufeffred\r\ngreen\r\n"),
    ]);
  await page.getByRole("link", { name: "win.txt" }).waitFor();
  await inspect(page, "files");

  await follow(page, "win.txt");
  await press(page, "Edit");
  await page.getByRole("textbox").press("Control+End");
  await page.keyboard.type("blue\n");
  await page.reload();
  await press(page, "Edit");
  await inspect(page, "editor");
  await press(page, "Save");
  await expect.poll(() => contentOf("win.txt")).toBe("\ufeffred\r\ngreen\r\nblue\r\n");

  await seen(page.locator("pre"), "blue");
  await press(page, "Edit");
  await owner.call("PUT", "/file?path=win.txt", new Blob(["the agent's"]));
  await press(page, "Save");
  await seen(page.getByRole("alert"), "changed the file");
  expect(await contentOf("win.txt")).toBe("the agent's");

  await follow(page, "Files");
  await follow(page, hostile);
  await seen(page.locator("pre"), "onload");
  const href = await page.getByRole("link", { name: "Download" }).getAttribute("href");
  await Promise.all([page.waitForEvent("download"), page.evaluate((url) => location.assign(url), href)]);
  await press(page, "Delete");
  await page.getByRole("link", { name: "win.txt" }).waitFor();
  expect(await page.getByRole("link", { name: hostile }).count()).toBe(0);
});

test("a note is corrected, and the agent then knows the correction", async () => {
  app.model.steps([call("remember", { note: "Likes oolong" })]);
  await owner.say("notes", "Remember");
  const page = await browser.openAsOwner();
  await follow(page, "Memory");
  const note = page.getByRole("link", { name: /^\d{4}-\d\d-\d\d\.md$/ });
  await note.waitFor();
  await inspect(page, "memory");
  await note.click();
  await press(page, "Edit");
  await page.getByRole("textbox").fill((await page.getByRole("textbox").inputValue()).replace("oolong", "sencha"));
  await press(page, "Save");
  await seen(page.locator(".markdown"), "Likes sencha");
  await owner.say("fresh", "What do I like?");
  expect(app.model.requests.at(-1).raw).toContain("Likes sencha");
  expect(app.model.requests.at(-1).raw).not.toContain("oolong");
});

test("schedules and webhooks are made and managed", async () => {
  const page = await browser.openAsOwner();
  await follow(page, "Automations");
  await page.getByLabel("What", { exact: true }).fill("Water the plants");
  await page.getByLabel("How often").selectOption("Repeatedly");
  await page.getByLabel("Cron pattern").fill("every day");
  await press(page, "Schedule");
  await seen(page.getByRole("alert"), "not a five-field cron pattern");
  await page.getByLabel("Cron pattern").fill("0 9 * * *");
  await press(page, "Schedule");
  await seen(page.getByRole("table"), /9:00\sAM/);
  await press(page, "Pause");
  await seen(page, "Paused on request");

  await page.getByLabel("Instruction", { exact: true }).fill("Summarise this alert");
  await press(page, "Make a webhook");
  const url = await secretOn(page);
  await inspect(page, "automations");
  app.model.script = () => "The disk is full.";
  expect((await fetch(url, { method: "POST", body: "disk 100%" })).ok).toBe(true);
  await app.settled();
  await press(page, "Revoke");
  await seen(page, "No webhooks yet.");
  await press(page, "Delete");
  await seen(page, "Nothing is scheduled.");
  await press(page, "New chat");
  await follow(page.locator(".conversations"), "Automations");
  await seen(page.getByRole("log"), "The disk is full.");
});

test("a Telegram user's link waits for a press, and opens only their own things", async () => {
  await owner.say("diary", "The owner's secret");
  const chatId = app.newChat();
  await app.tools(chatId, call("write", { path: "mine.txt", content: "from Telegram" }));
  const { url } = await askForLink(app, chatId);
  await seen(await browser.open(url), "This link works once");
  const page = await browser.open(url);
  await press(page, "Sign in");
  await follow(page, "Files");
  await page.getByRole("link", { name: "mine.txt" }).waitFor();

  for (const [route, text] of [
    ["chat/diary", "How can I help?"],
    ["files/win.txt", "There is no such file yet."],
    ["console", "There is no such page."],
  ]) {
    await page.goto(`${app.url}/#/${route}`);
    await seen(page, text);
  }
  const late = await browser.open(url);
  await press(late, "Sign in");
  await seen(late.getByRole("alert"), "was used or has expired");
  await inspect(late, "used-link");
});

test("the owner invites someone, who chats, is blocked, and deletes their data", async () => {
  const page = await browser.openAsOwner();
  await follow(page, "Console");
  await follow(page, "People");
  await page.getByLabel("Who it is for").fill("Grace from accounts");
  await press(page, "Invite");
  const guest = await browser.open(await secretOn(page));
  await guest.getByLabel("Your name").fill("Grace");
  await inspect(guest, "invitation");
  await press(guest, "Accept");
  await say(guest, "Hello");
  await seen(guest, "Echo: Hello");

  await page.reload();
  const row = page.getByRole("row", { name: /^Grace web:/ });
  await press(row, "Change");
  await page.getByLabel("Messages a day").fill("40");
  await inspect(page, "people");
  await press(page, "Save");
  await follow(guest, "Account");
  await seen(guest, "of 40");
  await guest.goBack();
  await press(row, "Block");
  await seen(row, "blocked");
  await say(guest, "Still there?");
  await seen(guest.getByRole("alert"), "turned off your access");
  await say(guest, "/delete");
  await press(guest, "Delete everything");
  await seen(guest, "You were signed out");
});

test("the console shows spend, failures and a turn's steps, and nobody's words", async () => {
  app.expectFaults();
  app.model.script = () => ({ status: 400, message: "The credit balance is too low" });
  await app.ask(app.newChat(), "Private words 4417");
  app.model.script = ({ results }) =>
    results.length > 0 ? "Answer 4417" : { calls: [call("write", { path: "4417.txt", content: "4417" })] };
  await app.ask(app.newChat(), "Private words 4417");
  await app.settled();

  const page = await browser.openAsOwner();
  const bodies = [];
  page.on("response", (response) => response.url().includes("/admin/") && bodies.push(response.text()));
  await follow(page, "Console");
  await seen(page, "Median latency");
  await inspect(page, "overview");
  await follow(page, "Failures");
  await seen(page, "credit balance");
  await inspect(page, "failures");
  await follow(page, "Turns");
  await page
    .getByRole("link", { name: /^Turn \d+/ })
    .first()
    .click();
  await page.getByRole("cell", { name: "write" }).waitFor();

  await inspect(page, "turn");
  expect((await Promise.all(bodies)).join()).not.toMatch(/ 4417|"4417/);

  app.model.script = () => "OK";
  await follow(page, "Set-up");
  await page.locator(".checks .ok").first().waitFor();
  await press(page, "Finish the set-up");
  await seen(page, "The set-up is done");
  await inspect(page, "setup");
});

test("in trial mode a visitor is shown the ways in, and a wrong setting is named", async () => {
  const slack = {
    SLACK_CLIENT_ID: "1.2",
    SLACK_CLIENT_SECRET: "client-secret",
    SLACK_SIGNING_SECRET: "signing-secret",
    ENCRYPTION_KEY: "A".repeat(43),
  };
  await app.restart({ ACCESS_MODE: "trial", ...slack });
  const page = await browser.open();
  const hrefOf = (name) => page.getByRole("link", { name }).getAttribute("href");
  expect([await hrefOf("Open in Telegram"), await hrefOf("Add to Slack")]).toEqual([
    "https://t.me/wasatch_test_bot",
    "/slack/install",
  ]);
  await inspect(page, "landing");

  await app.restart({ MID_TURN: "sideways" });
  const broken = await browser.open();
  await seen(broken.getByRole("alert"), "MID_TURN must be one of");
  await inspect(broken, "misconfigured");
});
