import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { ADMIN_TOKEN } from "../support/stack.ts";
import { bearer } from "../support/web.ts";

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const SIZES = { desktop: { width: 1180, height: 760 }, phone: { width: 375, height: 720 } };

function findChromium() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its executable.");
  return found;
}

/** One Chromium for a file's tests. A script error, a breach of the content policy or a request to another host fails its test. */
export function useBrowser(app) {
  let browser;
  const faults = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: OFFLINE });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(faults.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());

  /** A page in a browser profile of its own. */
  async function open(url = app.url) {
    const context = await browser.newContext({
      viewport: SIZES.desktop,
      reducedMotion: "reduce",
      timezoneId: "America/Denver",
      locale: "en-US",
    });
    context.setDefaultTimeout(20_000);
    await context.route(
      ({ origin }) => origin !== app.url,
      (route) => faults.push(`Requested ${route.request().url()}`) && route.abort(),
    );
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("dialog", (dialog) =>
      dialog.type() === "alert" ? faults.push("A script ran") && dialog.dismiss() : dialog.accept(),
    );
    await page.goto(url);
    return page;
  }

  return {
    open,
    /** Through a link like the one that `start` prints. */
    async openAsOwner() {
      const page = await open((await bearer(app, ADMIN_TOKEN).json("POST", "/sign-in-links", {})).url);
      await seen(page, "How can I help?");
      return page;
    },
  };
}

export const seen = (scope, text) => scope.getByText(text).first().waitFor();

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).first().click();

export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();

export async function say(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.keyboard.press("Enter");
}

/** Checks the page with axe and for sideways overflow, in both widths and themes. With SCREENSHOTS=<folder>, saves each. */
export async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const [size, colorScheme] of [
    ["phone", "dark"],
    ["phone", "light"],
    ["desktop", "dark"],
    ["desktop", "light"],
  ]) {
    await page.setViewportSize(SIZES[size]);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${size}-${colorScheme}.png`) });
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      `${name}, ${size}, ${colorScheme}`,
    ).toEqual([]);
    const overflowing = await page
      .locator("html, main, .chat-view")
      .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length);
    expect(overflowing, `${name} overflows on a ${size}`).toBe(0);
  }
}
