import { setTimeout as sleep } from "node:timers/promises";
import { type TelegramSettings, telegramApi } from "../../src/channels/telegram/api.ts";
import { messageOf } from "../../src/log.ts";
import { TELEGRAM_UPDATE_TYPES } from "../../transforms/telegram.ts";

export interface PollerOptions {
  settings: TelegramSettings;
  webhook: { url: string; secret: string };
  takeOver: boolean;
}

/** Does for a laptop what Telegram's webhook does for a deployment: posts each update to the Worker. */
export async function startPoller({
  settings,
  webhook,
  takeOver,
}: PollerOptions): Promise<{ username: string; stop(): Promise<void> }> {
  const stopping = new AbortController();
  const api = telegramApi(settings, stopping.signal);
  const [{ username }, { url }] = await Promise.all([api.getMe(), api.getWebhookInfo()]);
  if (url && !takeOver) {
    throw new Error(
      `@${username} sends its updates to ${new URL(url).origin}, and polling would cut that deployment off. ` +
        "Use another bot's token, or pass --take-over to remove the webhook.",
    );
  }
  if (url) await api.deleteWebhook({ drop_pending_updates: false });

  let offset = 0;
  async function forwardUpdates(): Promise<void> {
    for (const update of await api.getUpdates({ offset, timeout: 25, allowed_updates: TELEGRAM_UPDATE_TYPES })) {
      const response = await fetch(webhook.url, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-Telegram-Bot-Api-Secret-Token": webhook.secret },
        body: JSON.stringify(update),
      });
      // The offset moves only once the Worker has the update, so Telegram offers it again.
      if (response.status >= 500) throw new Error(`The Worker answered ${response.status}`);
      offset = update.update_id + 1;
    }
  }

  async function poll(): Promise<void> {
    while (!stopping.signal.aborted) {
      await forwardUpdates().catch(async (error: unknown) => {
        if (stopping.signal.aborted) return;
        console.error(`Polling Telegram failed, and will go on: ${messageOf(error)}`);
        await sleep(2000);
      });
    }
  }

  void poll();
  return { username, stop: async () => stopping.abort() };
}
