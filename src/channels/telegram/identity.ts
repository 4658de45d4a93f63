import type { Services } from "../../services.ts";
import { findFormerChatId, recordMigration } from "../../store/telegram.ts";
import { telegramApi, telegramSettingsOf } from "./api.ts";

const MAX_REMEMBERED_CHATS = 10_000;

/** What an isolate has learnt, none of which changes. It holds no promise, since requests cannot share one. */
const known = new WeakMap<Services["config"], { username?: string; homes: Map<string, string> }>();

function knownTo({ config }: Services): { username?: string; homes: Map<string, string> } {
  const facts = known.get(config) ?? { homes: new Map() };
  known.set(config, facts);
  return facts;
}

/** The bot's username, or nothing if Telegram is off. */
export async function botUsername(services: Services): Promise<string | undefined> {
  const [facts, settings] = [knownTo(services), telegramSettingsOf(services.config)];
  facts.username ??= settings && (await telegramApi(settings).getMe()).username;
  return facts.username;
}

/** The id that a chat's workspace and conversation are kept under: its first. */
export async function homeChatIdOf(services: Services, chatId: string): Promise<string> {
  if (!chatId.startsWith("-")) return chatId;
  const { homes } = knownTo(services);
  if (homes.size >= MAX_REMEMBERED_CHATS) homes.clear();
  // A migration is the first message in its new chat, so an answer of "none" holds too.
  const home = homes.get(chatId) ?? (await findFormerChatId(services.db, chatId)) ?? chatId;
  homes.set(chatId, home);
  return home;
}

export async function followMigration(services: Services, chatId: string, formerChatId: string): Promise<void> {
  await recordMigration(services.db, { chatId, formerChatId });
  knownTo(services).homes.delete(chatId);
}
