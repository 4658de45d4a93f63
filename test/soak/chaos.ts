import { SlackRefusal } from "../support/slack/index.ts";
import { TelegramRefusal } from "../support/telegram/index.ts";
import { sleep } from "../support/wait.ts";

const STORAGE_FAULT_RATE = 0.01;

/** Makes every service unreliable until `record.faulty` is cleared. `next()` causes one large fault. */
export async function startChaos(app, fakeSlack, random, record) {
  const failing = (sendMethod, rateLimited, broken) => (method) => {
    if (method !== sendMethod || !record.faulty || !random.chance(0.05)) return;
    throw record.count("channel faults", random.chance(0.5) ? rateLimited() : broken());
  };
  app.telegram.intercept = failing(
    "sendMessage",
    () => new TelegramRefusal(429, "Too Many Requests: retry after 1", { retry_after: 1 }),
    () => new TelegramRefusal(502, "Bad Gateway"),
  );
  fakeSlack.intercept = failing(
    "chat.postMessage",
    () => new SlackRefusal("ratelimited", 1),
    () => new SlackRefusal("service_unavailable"),
  );
  const unsettleStorage = () =>
    app.meter({ faultRate: STORAGE_FAULT_RATE, faultSeed: 1 + random.below(1e9), countsRows: false });
  await unsettleStorage();

  let events = 0;
  return {
    async next() {
      if (events++ % 3 === 1) {
        app.tap.down = record.count("Inngest outages", true);
        await sleep(2000);
        app.tap.down = false;
        return;
      }
      const crash = record.count("Worker kills", { from: Date.now() });
      await app.restart();
      record.crashes.push({ ...crash, to: Date.now() });
      await unsettleStorage();
    },
  };
}
