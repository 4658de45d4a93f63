import type { InlineKeyboardMarkup, ReplyParameters } from "grammy/types";
import { type Api, InputFile } from "grammy/web";
import type { Route } from "../../events.ts";
import type { OutgoingFile } from "../../store/entries.ts";
import type { Button, Part } from "../../store/schema/outbox.ts";
import { openOutgoing } from "../outgoing-file.ts";
import { isBadRequest, isGroup, topicOf } from "./api.ts";

const MAX_PHOTO_BYTES = 10_000_000;
/** Labels that come to more than this are cut short if they share a row on a phone. */
const ROW_CHARS = 24;

/** A link preview would have Telegram fetch any link that a model was tricked into writing. */
export const NO_LINK_PREVIEW = { link_preview_options: { is_disabled: true } };

export function keyboardOf(buttons: Button[] = []): InlineKeyboardMarkup | undefined {
  if (buttons.length === 0) return undefined;
  const keys = buttons.map(({ label, command }) => ({ text: label, callback_data: command }));
  const fitsOneRow = keys.length <= 4 && keys.every(({ text }) => text.length <= ROW_CHARS / keys.length);
  return { inline_keyboard: fitsOneRow ? [keys] : keys.map((key) => [key]) };
}

/** In a group, a message quotes the one that it answers. */
export function placeOf(route: Route): { message_thread_id?: number; reply_parameters?: ReplyParameters } {
  const { messageId } = route.destination;
  if (!isGroup(route) || !messageId) return topicOf(route);
  return { ...topicOf(route), reply_parameters: { message_id: Number(messageId), allow_sending_without_reply: true } };
}

async function sendText(api: Api, route: Route, part: Extract<Part, { type: "text" }>): Promise<void> {
  const { chatId } = route.destination;
  const options = { ...placeOf(route), ...NO_LINK_PREVIEW, reply_markup: keyboardOf(part.buttons) };
  try {
    await api.sendMessage(chatId, part.markup, { ...options, parse_mode: "HTML" });
  } catch (error) {
    if (!isBadRequest(error, /entit/i)) throw error;
    await api.sendMessage(chatId, part.plain, options);
  }
}

async function sendFile(api: Api, bucket: R2Bucket, route: Route, file: OutgoingFile): Promise<void> {
  const { chatId } = route.destination;
  const bytes = await (await openOutgoing(bucket, file)).bytes();
  // grammY puts the name in its header as it is, where a bare one would end at a space or a semicolon.
  const input = new InputFile(bytes, `"${file.name.replace(/["\\\p{Cc}]/gu, "_")}"`);
  const options = { ...placeOf(route), caption: file.caption };
  if (/^image\/(png|jpeg)$/.test(file.mimeType) && file.size <= MAX_PHOTO_BYTES) {
    try {
      await api.sendPhoto(chatId, input, options);
      return;
    } catch (error) {
      // Telegram takes no very large or very narrow picture as a photo.
      if (!isBadRequest(error, /photo|image/i)) throw error;
    }
  }
  await api.sendDocument(chatId, input, options);
}

export function sendPart(api: Api, bucket: R2Bucket, route: Route, part: Part): Promise<void> {
  return part.type === "text" ? sendText(api, route, part) : sendFile(api, bucket, route, part);
}
