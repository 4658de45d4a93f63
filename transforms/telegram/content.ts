import { z } from "zod";
import type { Attachment } from "../../src/store/entries.ts";
import { type Content, fileSchema, locationSchema, type Named, type TelegramFile } from "./schema.ts";

/** What a message holds, as the model will get it. */
export interface Reading {
  /** What the person wrote. */
  text: string;
  /** A line for each thing that is neither text nor a file. */
  labels: string[];
  attachments: Attachment[];
}

/** Other people's words go between quotes and on one line, so that they cannot pass for the sender's. */
export const inQuotes = (text = ""): string => JSON.stringify(text);

export function nameOf({ first_name, last_name, title }: Named): string {
  return title ?? [first_name, last_name].filter(Boolean).join(" ");
}

/** Telegram keeps the address of a link apart from its text. */
function withLinks(text = "", entities: Content["entities"] = []): string {
  return entities.reduceRight(
    (rest, { url, offset, length }) =>
      url ? `${rest.slice(0, offset + length)} (${url})${rest.slice(offset + length)}` : rest,
    text,
  );
}

function largest(sizes: TelegramFile[] = []): TelegramFile | undefined {
  return sizes.toSorted((a, b) => (a.width ?? 0) - (b.width ?? 0)).at(-1);
}

/** `serial` goes into the names of files that have none. */
function attachmentsOf(content: Content, serial: string): Attachment[] {
  const kinds: [file: TelegramFile | undefined, name: string, voice?: true][] = [
    [largest(content.photo ?? content.live_photo?.photo), `photo-${serial}.jpg`],
    [content.voice, `voice-${serial}.ogg`, true],
    [content.video_note, `video-message-${serial}.mp4`, true],
    [content.audio, `audio-${serial}.mp3`, true],
    [content.video ?? content.animation ?? content.live_photo, `video-${serial}.mp4`],
    [content.document, `file-${serial}`],
  ];
  // An animation also comes as a document, and a live photo as a photo, so only the first counts.
  const [file, name = "", voice] = kinds.find(([each]) => each) ?? [];
  if (!file) return [];
  return [{ ref: file.file_id, name: file.file_name ?? name, mimeType: file.mime_type, size: file.file_size, voice }];
}

function labelsOf({ sticker, contact, dice, game, invoice, poll, checklist, location, venue }: Content): string[] {
  const tasks = checklist?.tasks.map((task) => `${inQuotes(task.text)} (${task.completion_date ? "done" : "open"})`);
  return [
    sticker && `Sticker ${sticker.emoji ?? "with no emoji"}`,
    contact && `Contact: ${inQuotes(nameOf(contact))}, ${inQuotes(contact.phone_number)}`,
    dice && `Threw ${dice.emoji} and got ${dice.value}`,
    game && `Game ${inQuotes(game.title)}: ${inQuotes(game.description)}`,
    invoice && `Invoice ${inQuotes(invoice.title)}: ${inQuotes(invoice.description)}`,
    poll && `Poll ${inQuotes(poll.question)}: ${poll.options.map((option) => inQuotes(option.text)).join(", ")}`,
    checklist && `Checklist ${inQuotes(checklist.title)}: ${tasks?.join(", ")}`,
    venue && `Place: ${inQuotes(venue.title)}, ${inQuotes(venue.address)}`,
    location &&
      `Location: latitude ${location.latitude}, longitude ${location.longitude}` +
        (location.live_period ? " (live, but you will not see it move)" : ""),
  ].flatMap((label) => (label ? [`[${label}]`] : []));
}

/** Any block, list item, table cell or piece of text in a rich message. */
const richNodeSchema = z.looseObject({
  label: z.string().optional(),
  url: z.string().optional(),
  is_checked: z.boolean().optional(),
  blocks: z.array(z.unknown()).default([]),
  items: z.array(z.unknown()).default([]),
  cells: z.array(z.array(z.unknown())).default([]),
  photo: z.array(fileSchema).optional(),
  animation: fileSchema.optional(),
  audio: fileSchema.optional(),
  document: fileSchema.optional(),
  video: fileSchema.optional(),
  voice_note: fileSchema.optional(),
  location: locationSchema.optional(),
});

/** The words of a rich message, a line for each block. The media that it meets go into `media`. */
function richText(value: unknown, media: Content[]): string {
  if (typeof value === "string") return value;
  const read = (each: unknown): string => richText(each, media);
  if (Array.isArray(value)) return value.map(read).join("");
  const { data: node } = richNodeSchema.safeParse(value);
  if (!node) return "";
  const { photo, animation, audio, document, video, voice_note: voice, location } = node;
  media.push({ photo, animation, audio, document, video, voice, location });
  const lines = [
    read([node.summary, node.text, node.expression, node.alternative_text, node.url && ` (${node.url})`]),
    ...node.cells.map((row) => row.map(read).join(" | ")),
    ...[...node.blocks, ...node.items, node.caption, node.credit].map(read),
  ];
  return [node.label, node.is_checked && "☑", lines.filter(Boolean).join("\n")].filter(Boolean).join(" ");
}

export function readContent(content: Content, serial: string): Reading {
  const pieces = [content];
  const text =
    richText(content.rich_message, pieces) ||
    withLinks(content.text, content.entities) ||
    withLinks(content.caption, content.caption_entities);
  return {
    text,
    labels: pieces.flatMap(labelsOf),
    attachments: pieces.flatMap((piece, index) => attachmentsOf(piece, index ? `${serial}-${index}` : serial)),
  };
}
