import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { call } from "../support/model/index.ts";
import { png } from "../support/telegram/media.ts";
import { useStack } from "../support/use-stack.ts";
import { createGate, sleep } from "../support/wait.ts";
import { follow, inspect, press, say, seen, useBrowser } from "./use-browser.ts";

const app = useStack();
const browser = useBrowser(app);

const logOf = (page) => page.getByRole("log");
const entriesOf = (page) => page.locator(".entry").allInnerTexts();
const WORDS = Array.from({ length: 60 }, (_, index) => `word${index}`).join(" ");

test("a turn shows its tool calls and its Markdown, all by keyboard", async () => {
  const page = await browser.openAsOwner();
  await inspect(page, "welcome");
  app.model.steps(
    [call("write", { path: "plan.md", content: "# Plan" }), call("read", { path: "missing.md" })],
    'I saved [the plan](plan.md). R&amp;D **first**:\n\n| Fruit | Price |\n|---|--:|\n| fig | 3 |\n| plum | 12 |\n\n```js\nif (a < b && c) pay("&amp;");\n```',
  );
  await page.keyboard.type("Make a plan");
  await page.keyboard.press("Enter");
  await logOf(page).getByRole("cell", { name: "plum" }).waitFor();
  await seen(page, "R&D first:");
  expect(await page.locator("pre").innerText()).toBe('if (a < b && c) pay("&amp;");');

  await page.locator("summary", { hasText: "missing.md" }).focus();
  await page.keyboard.press("Enter");
  await seen(page.locator(".call.failed"), "Error");
  await page.getByRole("link", { name: "Make a plan" }).waitFor();
  await inspect(page, "chat");
  await follow(page, "the plan");
  await page.getByRole("heading", { name: "Plan", exact: true }).waitFor();
});

test("a reload in mid-stream picks the stream up, and loses and repeats nothing", async () => {
  const page = await browser.openAsOwner();
  app.model.script = () => ({ text: WORDS, streamMs: 6000 });
  await say(page, "Count");
  await seen(page.locator(".streaming"), "word1");
  await page.reload();
  await seen(page.locator(".streaming"), "word0 word1");
  await expect.poll(() => entriesOf(page)).toEqual(["Count", WORDS]);
  await app.settled();
  expect(await entriesOf(page)).toEqual(["Count", WORDS]);
  expect(app.model.requests).toHaveLength(1);
});

test("a connection that drops in mid-turn catches up, and an idle tab asks for nothing", async () => {
  const page = await browser.openAsOwner();
  const sockets = [];
  await page.routeWebSocket(/events/, (socket) => sockets.push(socket.connectToServer()));
  await page.reload();
  app.model.script = () => ({ text: WORDS, streamMs: 1500 });
  await say(page, "Count");
  await seen(page.locator(".streaming"), "word1");
  await page.context().setOffline(true);
  await sockets[0].close();
  await seen(page.getByRole("alert"), "cannot be reached");
  await say(page, "Unsent");
  await expect.poll(() => page.getByRole("textbox").inputValue()).toBe("Unsent");
  await app.settled();
  await inspect(page, "offline");
  await page.context().setOffline(false);
  await expect.poll(() => entriesOf(page), { timeout: 40_000 }).toEqual(["Count", WORDS]);

  await page.reload();
  await seen(page, "word59");
  await sleep(1000);
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await sleep(4000);
  expect(requests).toEqual([]);
});

test("a turn can be steered and stopped", async () => {
  const page = await browser.openAsOwner();
  const gate = createGate();
  app.model.script = async ({ asked }) =>
    asked === "Delete it"
      ? gate.wait().then(() => ({ calls: [call("ls")] }))
      : { text: `${asked} ${WORDS}`, streamMs: 60_000 };
  await say(page, "Delete it");
  await gate.reached;
  await say(page, "Wait");
  await seen(page, "Heard.");
  gate.open();
  await seen(page.locator(".streaming"), "Wait");
  await press(page, "Stop");
  await seen(logOf(page), "Stopped.");
  await expect.poll(() => page.locator(".streaming, .working").count()).toBe(0);
  await app.settled();
});

test("an approval waits for its button, even across a reload", async () => {
  const page = await browser.openAsOwner();
  app.model.steps(
    [call("webhook", { action: "create", instruction: "Summarise each alert" })],
    "The webhook is ready.",
  );
  await say(page, "Make a webhook");
  await seen(page.locator(".choice"), "Summarise each alert");
  await page.reload();
  await seen(page, "Waiting for your answer");
  await inspect(page, "approval");
  expect(await app.sql("SELECT id FROM hooks")).toEqual([]);
  await press(page, "Approve");
  await seen(logOf(page), "The webhook is ready.");
  expect(await page.getByRole("button", { name: "Deny" }).count()).toBe(0);
  expect(await app.sql("SELECT id FROM hooks")).toHaveLength(1);
});

test("a sub-agent's work shows while it goes on", async () => {
  const page = await browser.openAsOwner();
  const gate = createGate();
  app.model.script = ({ isSubAgent, results }) => {
    if (results.length === 0)
      return { calls: [isSubAgent ? call("ls") : call("delegate_task", { task: "Look around" })] };
    return isSubAgent ? gate.wait().then(() => "Nothing here") : "All done";
  };
  await say(page, "Delegate");
  await page.locator("summary", { hasText: "Look around" }).click();
  await page.locator(".task .call.done", { hasText: "ls" }).waitFor();
  await seen(page, "The sub-agent is working");
  gate.open();
  await seen(logOf(page), "All done");
});

test("files go up and come down", async () => {
  const page = await browser.openAsOwner();
  app.model.steps([call("send_file", { path: "uploads/dot.png" })], "There it is.");
  await page.getByLabel("Attach files").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: png() });
  await page.getByRole("button", { name: "Detach uploads/dot.png" }).waitFor();
  await say(page, "Send it back");
  await seen(logOf(page), "There it is.");
  expect(app.model.requests[0].raw).toContain(png().toString("base64"));
  await expect
    .poll(() =>
      logOf(page)
        .getByRole("img")
        .evaluate((image) => image.naturalWidth),
    )
    .toBe(1);
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator(".sent-file a").click()]);
  expect(readFileSync(await download.path())).toEqual(png());
  await inspect(page, "attachments");
  await follow(page.locator(".from-user"), "dot.png");
  await page.getByRole("img", { name: "uploads/dot.png" }).waitFor();
});

test("commands are offered as they are typed", async () => {
  const page = await browser.openAsOwner();
  await page.keyboard.type("/st");
  await inspect(page, "commands");
  await page.getByRole("button", { name: "/stop" }).click();
  await page.keyboard.press("Enter");
  await seen(logOf(page), "Nothing is running.");
});

test("hostile Markdown stays text", async () => {
  const page = await browser.openAsOwner();
  const elsewhere = app.model.url;
  const hostile = [
    "<script>alert(1)</script>",
    `<img src="${elsewhere}/a.png" onerror="alert(1)"> <svg onload=alert(1)> <iframe src="${elsewhere}"></iframe>`,
    `![leak](${elsewhere}/b.png?secret) ![own](/api/v1/file?path=x) ![ref][r]`,
    "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;alert(1)) [c](data:text/html,x) [d](//127.0.0.1:1) <javascript:alert(1)>",
    "&lt;b&gt;bold&lt;/b&gt; `<i>`",
    `${"long".repeat(200)}\n\n[r]: ${elsewhere}/c.png`,
  ].join("\n\n");
  app.model.script = ({ asked }) => (asked === "Deep" ? `${"> ".repeat(5000)}bottom` : hostile);
  await say(page, "<b>Mine</b> too");
  await seen(logOf(page), "<b>bold</b>");
  await seen(page.getByRole("navigation"), "<b>Mine</b> too");
  expect(await logOf(page).locator("script, img, svg, iframe, b, i").count()).toBe(0);
  expect(
    await logOf(page)
      .getByRole("link")
      .evaluateAll((links) => links.map(({ href }) => href)),
  ).toEqual([`${elsewhere}/b.png?secret`, `${elsewhere}/c.png`]);
  await inspect(page, "hostile");
  await say(page, "Deep");
  await seen(logOf(page), "bottom");
});

test("the first load is small, and a long conversation loads only its end", async () => {
  const page = await browser.openAsOwner();
  await say(page, "Start");
  await seen(logOf(page), "Echo: Start");
  await app.sql(
    `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
     INSERT INTO transcript (conversation_key, slot, body, created_at)
     SELECT ?, 'old-' || n, json_object('kind', 'user', 'text', 'Message ' || n), 0 FROM numbers`,
    `web-owner/${page.url().split("/").at(-1)}`,
  );
  const bodies = [];
  page.on("response", (response) => bodies.push(response.body()));
  await page.reload();
  await expect
    .poll(() => page.getByText("Message 5000").evaluate((last) => last.getBoundingClientRect().bottom < innerHeight))
    .toBe(true);
  const bytes = (await Promise.all(bodies)).reduce((sum, body) => sum + gzipSync(body).length, 0);
  console.info(`The first load is ${bytes} bytes gzipped`);
  expect(bytes).toBeGreaterThan(10_000);
  expect(bytes).toBeLessThan(100_000);
  expect(await entriesOf(page)).toHaveLength(60);
  await press(page, "Show earlier messages");
  await expect
    .poll(() => entriesOf(page))
    .toEqual(Array.from({ length: 120 }, (_, index) => `Message ${4881 + index}`));
  expect((await page.getByText("Message 4941").boundingBox()).y).toBeLessThan(700);
});
