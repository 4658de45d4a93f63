import type { Message as ApiMessage } from "grammy/types";
import type { Attachment } from "../../src/store/entries.ts";
import { cutMiddle } from "../../src/text.ts";
import { inQuotes, nameOf, type Reading, readContent } from "./content.ts";
import type { Message, Origin } from "./schema.ts";

export interface Bot {
  id: string;
  /** Needed only for a group's updates. */
  username?: string;
  isCommand(text: string): boolean;
}

/** Things that happened in a chat, which nobody expects an answer to. */
const SERVICE_FIELDS: (keyof ApiMessage)[] = [
  "boost_added",
  "channel_chat_created",
  "chat_background_set",
  "chat_owner_changed",
  "chat_owner_left",
  "checklist_tasks_added",
  "checklist_tasks_done",
  "community_chat_added",
  "community_chat_joined",
  "community_chat_removed",
  "connected_website",
  "delete_chat_photo",
  "direct_message_price_changed",
  "forum_topic_closed",
  "forum_topic_created",
  "forum_topic_edited",
  "forum_topic_reopened",
  "general_forum_topic_hidden",
  "general_forum_topic_unhidden",
  "giveaway_completed",
  "giveaway_created",
  "group_chat_created",
  "left_chat_member",
  "managed_bot_created",
  "message_auto_delete_timer_changed",
  "new_chat_members",
  "new_chat_photo",
  "new_chat_title",
  "paid_message_price_changed",
  "pinned_message",
  "poll_option_added",
  "poll_option_deleted",
  "proximity_alert_triggered",
  "refunded_payment",
  "successful_payment",
  "suggested_post_approval_failed",
  "suggested_post_approved",
  "suggested_post_declined",
  "suggested_post_paid",
  "suggested_post_refunded",
  "supergroup_chat_created",
  "video_chat_ended",
  "video_chat_participants_invited",
  "video_chat_scheduled",
  "video_chat_started",
  "write_access_allowed",
];

/** Things that a person can send and a bot cannot open. */
const OPAQUE_FIELDS: (keyof ApiMessage)[] = ["story", "paid_media", "gift", "unique_gift", "giveaway"];

const QUOTE_CHARS = 4000;

export function isServiceMessage(message: Message): boolean {
  return SERVICE_FIELDS.some((field) => field in message);
}

/** In a topic, a message that replies to nothing points at the topic's creation. */
function repliedTo({ reply_to_message: replied }: Message): Message["reply_to_message"] {
  return replied?.forum_topic_created ? undefined : replied;
}

/** Whether the model will be shown what someone other than the sender or the bot wrote. */
export function hasOthersWords(message: Message, bot: Bot): boolean {
  if (message.forward_origin || message.external_reply) return true;
  const replied = repliedTo(message);
  if (!replied) return false;
  const author = (replied.sender_chat ?? replied.from)?.id;
  return !!replied.forward_origin || ![bot.id, (message.sender_chat ?? message.from)?.id].includes(author);
}

const COMMAND_WITH_TARGET = /^(\/\w+)@(\w+)/;
const mentionOf = ({ username }: Bot): string => `(?<!\\w)@${username}(?!\\w)`;

/** Whether a message in a group is meant for the bot. */
export function isAddressed(message: Message, bot: Bot): boolean {
  // A forwarded mention was someone else's, somewhere else.
  if (message.forward_origin) return false;
  const { text } = readContent(message, "");
  const [, , target] = COMMAND_WITH_TARGET.exec(text) ?? [];
  if (target) return target.toLowerCase() === bot.username?.toLowerCase();
  return (
    bot.isCommand(text) ||
    new RegExp(mentionOf(bot), "i").test(text) ||
    (message.entities ?? message.caption_entities ?? []).some(({ user }) => user?.id === bot.id) ||
    repliedTo(message)?.from?.id === bot.id
  );
}

function authorOf({ sender_user, sender_user_name, sender_chat, chat }: Origin): string {
  return inQuotes(sender_user_name ?? nameOf(sender_chat ?? sender_user ?? chat ?? {}));
}

/** What a message replies to. Its files come along where the bot may never have seen them. */
function readReply(message: Message, bot: Bot): Omit<Reading, "text"> {
  const [replied, external] = [repliedTo(message), message.external_reply];
  const target = replied ?? external;
  if (!target) return { labels: message.reply_to_story ? ["[Replying to a story]"] : [], attachments: [] };
  const { text, labels, attachments } = readContent(target, replied?.message_id ?? `${message.message_id}-quoted`);
  const isOwn = replied?.from?.id === bot.id;
  const author = isOwn
    ? "you"
    : authorOf(external?.origin ?? { sender_user: replied?.from, sender_chat: replied?.sender_chat });
  const words = message.quote?.text ?? [...labels, ...attachments.map(({ name }) => name), text].join(" ").trim();
  const isSeen = isOwn || (replied && message.chat.type === "private");
  return {
    labels: [`[Replying to ${author}: ${inQuotes(cutMiddle(words, QUOTE_CHARS / 2))}]`],
    attachments: isSeen ? [] : attachments,
  };
}

export interface MessageReading {
  text: string;
  attachments: Attachment[];
  /** It holds nothing that we can read, and the text says so. */
  isOpaque: boolean;
}

export function readMessage(message: Message, bot: Bot, isEdit: boolean): MessageReading {
  const { text: written, labels, attachments } = readContent(message, message.message_id);
  const { forward_origin: forwarded, media_group_id: group } = message;
  const bare = written
    .replace(new RegExp(`^${mentionOf(bot)}[\\s,:]+(?=\\S)`, "i"), "")
    .replace(COMMAND_WITH_TARGET, "$1");
  const text = forwarded ? written : bare;
  // Only what a person typed, on its own, is a command. A label keeps any other text from being taken for one.
  const looksLikeCommand = bot.isCommand(text);
  if (looksLikeCommand && !forwarded && attachments.length === 0) return { text, attachments, isOpaque: false };

  const isOpaque = !text && labels.length + attachments.length === 0;
  const kind = OPAQUE_FIELDS.find((field) => field in message)?.replace("_", " ") ?? "kind of message";
  const reply = readReply(message, bot);
  const lines = [
    isEdit && "[Edited an earlier message to read]",
    forwarded && `[Forwarded from ${authorOf(forwarded)}]`,
    ...reply.labels,
    ...labels,
    isOpaque && `[Sent a ${kind} that you cannot open. Say so.]`,
    looksLikeCommand && attachments.length > 0 && "[Caption]",
    text,
  ];
  return {
    text: lines.filter(Boolean).join("\n"),
    attachments: [...reply.attachments, ...attachments.map((attachment) => ({ ...attachment, group }))],
    isOpaque,
  };
}
