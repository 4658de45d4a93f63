import { createHash } from "node:crypto";
import { z } from "zod";
import type { InboundMessage } from "../src/channels/channel.ts";
import { nameOf, readContent } from "./telegram/content.ts";
import { type Bot, hasOthersWords, isAddressed, isServiceMessage, readMessage } from "./telegram/message.ts";
import { type Message, type Named, type Place, type Update, updateSchema } from "./telegram/schema.ts";

/** The kinds of update to ask Telegram for. */
export const TELEGRAM_UPDATE_TYPES = [
  "message",
  "edited_message",
  "callback_query",
  "stopped_message_generation",
  "my_chat_member",
] as const;

/** A change to a message that is older than this is no new request. */
const EDITABLE_SECONDS = 48 * 3600;

export type TelegramEvent =
  | {
      type: "message";
      message: InboundMessage;
      /** It is a kind that we cannot read, and the model is told that. */
      isOpaque?: boolean;
      /** A button's press, which Telegram wants answered. */
      pressId?: string;
      /** It names nobody, and is for the bot only if an earlier message of this album was. */
      ifAlbumSeen?: string;
      /** An edit, which changed nothing if the last key taken under `message` is also under `content`. */
      editOf?: { message: string; content: string };
    }
  | { type: "migrated"; chatId: string; formerChatId: string }
  | { type: "removed"; chatId: string }
  | { type: "ignored"; reason: "service" | "bot" | "unaddressed" | "edit" }
  | { type: "unsupported" }
  | { type: "malformed"; field: string };

export function telegramSessionKey({ chatId, threadId }: { chatId: string; threadId?: string }): string {
  return threadId ? `telegram-${chatId}-topic-${threadId}` : `telegram-${chatId}`;
}

const groupMessage = z.object({ chat: z.object({ id: z.int().negative() }) });
const groupUpdate = z.union([z.object({ message: groupMessage }), z.object({ edited_message: groupMessage })]);

/** Whether reading this update takes the bot's username, which costs a request to learn. */
export function needsUsername(payload: unknown): boolean {
  return groupUpdate.safeParse(payload).success;
}

function envelope(
  { chat, message_id, message_thread_id, is_topic_message }: Partial<Place> & Pick<Place, "chat">,
  sender: Named & { id: string },
): Omit<InboundMessage, "message" | "dedupeKey"> {
  // Ordinary reply threads carry a thread id too, and Telegram refuses it on a send.
  const threadId = is_topic_message ? message_thread_id : undefined;
  const destination = { chatId: chat.id, messageId: message_id, threadId };
  return {
    sessionKey: telegramSessionKey(destination),
    sender: { id: sender.id, name: nameOf(sender), username: sender.username },
    channel: "telegram",
    destination,
    channelMeta: { chatType: chat.type, chatTitle: chat.title, forumTopicId: threadId },
  };
}

/** Telegram also reports an edit when only a link preview or a reaction changed. That has the same digest. */
function digestOf(message: Message): string {
  const { text, labels, attachments } = readContent(message, "");
  const content = JSON.stringify([text, labels, attachments.map(({ name, size }) => [name, size])]);
  return createHash("sha256").update(content).digest("hex").slice(0, 16);
}

function fromMessage(message: Message, bot: Bot, updateId: number, isEdit: boolean): TelegramEvent {
  const { chat, from, sender_chat, migrate_to_chat_id, migrate_from_chat_id, media_group_id } = message;
  if (migrate_to_chat_id) return { type: "migrated", chatId: migrate_to_chat_id, formerChatId: chat.id };
  if (migrate_from_chat_id) return { type: "migrated", chatId: chat.id, formerChatId: migrate_from_chat_id };
  if (isServiceMessage(message)) return { type: "ignored", reason: "service" };
  // An anonymous admin speaks as the group, through a stand-in bot.
  const sender = sender_chat ?? (from?.is_bot ? undefined : from);
  if (!sender || message.is_automatic_forward) return { type: "ignored", reason: "bot" };
  const isOld = (message.edit_date ?? 0) - (message.date ?? 0) > EDITABLE_SECONDS;
  // A live location is edited every few seconds.
  if (isEdit && (isOld || message.location)) return { type: "ignored", reason: "edit" };

  const chatKey = `telegram:${bot.id}:${chat.id}`;
  const albumKey = media_group_id && `${chatKey}:album-${media_group_id}`;
  const isForBot = chat.type === "private" || isAddressed(message, bot);
  if (!isForBot && (!albumKey || isEdit)) return { type: "ignored", reason: "unaddressed" };

  const { text, attachments, isOpaque } = readMessage(message, bot, isEdit);
  const messageKey = `${albumKey ?? chatKey}:${message.message_id}`;
  const contentKey = `${messageKey}:${digestOf(message)}`;
  return {
    type: "message",
    message: {
      ...envelope(message, sender),
      dedupeKey: `${contentKey}:${isEdit ? updateId : "sent"}`,
      message: text,
      attachments: attachments.length > 0 ? attachments : undefined,
      outside: hasOthersWords(message, bot) ? "read" : undefined,
    },
    isOpaque,
    ifAlbumSeen: isForBot ? undefined : albumKey,
    editOf: isEdit ? { message: messageKey, content: contentKey } : undefined,
  };
}

function fromUpdate(update: Update, bot: Bot): TelegramEvent {
  const { message, edited_message, callback_query: press, stopped_message_generation: stopped } = update;
  if (message) return fromMessage(message, bot, update.update_id, false);
  if (edited_message) return fromMessage(edited_message, bot, update.update_id, true);
  if (press) {
    const dedupeKey = `telegram:${bot.id}:press-${press.id}`;
    const pressed = { ...envelope(press.message, press.from), dedupeKey, message: press.data };
    return { type: "message", message: pressed, pressId: press.id };
  }
  if (stopped) {
    // Drafts exist only in private chats, where the chat is the person.
    const { chat, draft_id } = stopped;
    const dedupeKey = `telegram:${bot.id}:${chat.id}:stop-${draft_id}`;
    const sent = envelope({ ...stopped, is_topic_message: true }, chat);
    return { type: "message", message: { ...sent, dedupeKey, message: `/stop ${draft_id}` } };
  }
  if (!update.my_chat_member) return { type: "unsupported" };
  const { chat, new_chat_member } = update.my_chat_member;
  const isOut = ["kicked", "left"].includes(new_chat_member.status);
  return isOut ? { type: "removed", chatId: chat.id } : { type: "ignored", reason: "service" };
}

/** What an update means to us. */
export function transformTelegram(payload: unknown, bot: Bot): TelegramEvent {
  const { data, error } = updateSchema.safeParse(payload);
  return data ? fromUpdate(data, bot) : { type: "malformed", field: error.issues[0]?.path.join(".") ?? "" };
}
