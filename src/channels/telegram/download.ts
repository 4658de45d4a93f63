import type { Attachment } from "../../store/entries.ts";
import { AttachmentError } from "../channel.ts";
import { isBadRequest, type TelegramSettings, telegramApi } from "./api.ts";

export async function downloadFile(
  settings: TelegramSettings,
  { ref }: Attachment,
  signal: AbortSignal,
): Promise<Response> {
  const { file_path } = await telegramApi(settings, signal)
    .getFile(ref)
    .catch((error: unknown) => {
      if (!isBadRequest(error, /too big/)) throw error;
      throw new AttachmentError("Telegram lets bots download only files of up to 20 MB");
    });
  return fetch(`${settings.TELEGRAM_API_BASE}/file/bot${settings.TELEGRAM_BOT_TOKEN}/${file_path}`, { signal });
}
