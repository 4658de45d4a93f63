import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startPoller } from "../../cli/local/telegram-poller.ts";
import { BOT, BOT_TOKEN, startFakeTelegram, textUpdate } from "../support/telegram/index.ts";
import { until } from "../support/wait.ts";

const DEPLOYED = "https://wasatch.example.com/webhooks/telegram";

async function botWithWebhook() {
  const telegram = await startFakeTelegram();
  onTestFinished(() => telegram.stop());
  telegram.webhook = { url: DEPLOYED };
  return { telegram, settings: { TELEGRAM_BOT_TOKEN: BOT_TOKEN, TELEGRAM_API_BASE: telegram.url } };
}

test("the poller will not cut off a deployment's webhook unless told to", async () => {
  const { telegram, settings } = await botWithWebhook();
  const starting = startPoller({ settings, webhook: { url: telegram.url, secret: "s" }, takeOver: false });
  await expect(starting).rejects.toThrow(/wasatch\.example\.com.*--take-over/);
  expect(telegram.webhook.url).toBe(DEPLOYED);
});

test("start --telegram --take-over answers the messages that were waiting, once each", async () => {
  const { telegram, settings } = await botWithWebhook();
  telegram.updates = [textUpdate(7, "hello"), textUpdate(8, "let me in")];
  const dataDir = mkdtempSync(join(tmpdir(), "wasatch-test-"));
  const env = { PATH: process.env.PATH, ...settings, TELEGRAM_ALLOWED_CHATS: "7", DATA_DIR: dataDir, PORT: "0" };
  const command = [join(import.meta.dirname, "../../cli/main.ts"), "start", "--telegram", "--take-over"];
  // Run elsewhere, so that a developer's own `.dev.vars` is not read.
  const child = spawn(process.execPath, ["--import", import.meta.resolve("tsx"), ...command], { env, cwd: dataDir });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
    rmSync(dataDir, { recursive: true, force: true });
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      output += chunk;
    });

  await until(() => output.includes("Ready on") || child.exitCode !== null);
  expect(output).toContain(`https://t.me/${BOT.username}`);
  await until(() => telegram.textsIn(7).length > 0 && telegram.updates.length === 0);
  expect([telegram.textsIn(7).length, telegram.textsIn(8)]).toEqual([1, [expect.stringContaining("private")]]);
  expect(telegram.calls.find(({ method }) => method === "deleteWebhook").params.drop_pending_updates).toBe(false);
});
