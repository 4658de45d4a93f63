import { Api, GrammyError } from "grammy/web";
import type { Config } from "../../config/index.ts";
import type { Route } from "../../events.ts";
import { SendError } from "../channel.ts";

export type TelegramSettings = Pick<Config, "TELEGRAM_API_BASE"> & { TELEGRAM_BOT_TOKEN: string };

/** For calls that nothing depends on, such as a typing indicator. */
export const COURTESY_TIMEOUT_MS = 5000;

export function telegramSettingsOf({ TELEGRAM_BOT_TOKEN, TELEGRAM_API_BASE }: Config): TelegramSettings | undefined {
  return TELEGRAM_BOT_TOKEN ? { TELEGRAM_BOT_TOKEN, TELEGRAM_API_BASE } : undefined;
}

/** A client that follows a group to its new id, and whose every call ends when `signal` fires. */
export function telegramApi(
  settings: TelegramSettings,
  signal: AbortSignal = AbortSignal.timeout(COURTESY_TIMEOUT_MS),
): Api {
  const api = new Api(settings.TELEGRAM_BOT_TOKEN, { apiRoot: settings.TELEGRAM_API_BASE });
  api.config.use(async (call, method, payload) => {
    // grammY's types name a polyfill's signal, but it takes the standard one.
    const answer = await call(method, payload, signal as never);
    const chat_id = answer.ok ? undefined : answer.parameters?.migrate_to_chat_id;
    // A message's id means another message in the new chat.
    if (!chat_id || "message_id" in payload) return answer;
    return call(method, { ...payload, chat_id, reply_parameters: undefined }, signal as never);
  });
  return api;
}

export function isBadRequest(error: unknown, description = /./): error is GrammyError {
  return error instanceof GrammyError && error.error_code === 400 && description.test(error.description);
}

/** A bad token (401, 404) is the operator's to mend, so its replies wait instead of being dropped. */
export function throwAsSendError(error: unknown): never {
  if (!(error instanceof GrammyError)) throw error;
  const { retry_after } = error.parameters;
  throw new SendError(`Telegram answered ${error.error_code}: ${error.description}`, {
    permanent: error.error_code === 400 || error.error_code === 403,
    unreachable: error.error_code === 403 || isBadRequest(error, /(chat|thread) not found/),
    retryAfterMs: retry_after === undefined ? undefined : retry_after * 1000,
  });
}

export function isGroup({ destination }: Pick<Route, "destination">): boolean {
  return destination.chatId.startsWith("-");
}

export function topicOf({ destination }: Route): { message_thread_id?: number } {
  return destination.threadId ? { message_thread_id: Number(destination.threadId) } : {};
}

export async function showTyping(api: Api, route: Route): Promise<void> {
  await api.sendChatAction(route.destination.chatId, "typing", topicOf(route)).catch(throwAsSendError);
}
