import { z } from "zod";
import { MAX_MESSAGE_CHARS } from "../../events.ts";
import type { Attachment } from "../../store/entries.ts";
import { cutMiddle } from "../../text.ts";
import { unescapeMrkdwn } from "./format.ts";

// An odd field must cost the message that field, not its answer.
const words = z.string().optional().catch(undefined);
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).catch([]);

export const fileSchema = z.object({
  id: z.string(),
  name: words,
  title: words,
  mimetype: words,
  size: z.number().optional().catch(undefined),
  mode: words,
  subtype: words,
  url_private: words,
  url_private_download: words,
});

const quotedSchema = z.object({
  author_name: words,
  pretext: words,
  title: words,
  text: words,
  fallback: words,
  from_url: words,
  fields: listOf(z.object({ title: words, value: words })),
  blocks: listOf(z.unknown()),
  files: listOf(fileSchema),
});

/** The fields of a message that carry what was said. */
export const contentSchema = z.object({
  text: words,
  blocks: listOf(z.unknown()),
  files: listOf(fileSchema),
  /** Slack's name for forwarded messages, link previews and pasted tables. */
  attachments: listOf(quotedSchema),
});

type SlackFile = z.output<typeof fileSchema>;

function fromControl(target: string, label: string | undefined): string {
  if (target.startsWith("@")) return `<${target}>`;
  if (target.startsWith("#")) return `#${label || target.slice(1)}`;
  if (target.startsWith("!")) return label || `@${target.slice(1)}`;
  // Slack links a typed address itself, and keeps what was typed as the label.
  if (!label || target.replace(/^(https?:\/\/|mailto:|tel:)/, "") === label) return label || target;
  return label === target ? target : `[${label}](${target})`;
}

/** Undoes Slack's escapes and links. People stay as `<@U123>`, for whoever can look their names up. */
function fromMrkdwn(text: string): string {
  return unescapeMrkdwn(
    text.replace(/<([^<>|]+)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => fromControl(target, label)),
  );
}

const nodeSchema = z
  .object({
    type: words,
    text: z.unknown().optional(),
    url: words,
    user_id: words,
    name: words,
    elements: listOf(z.unknown()),
    fields: listOf(z.unknown()),
    rows: listOf(z.array(z.unknown())),
  })
  .catch({ elements: [], fields: [], rows: [] });

/** The words in a block, or in anything that a block holds. */
function textIn(node: unknown): string {
  const { type, text, url, user_id, name, elements, fields, rows } = nodeSchema.parse(node);
  if (type === "table") return rows.map((row) => `| ${row.map(textIn).join(" | ")} |`).join("\n");
  if (type === "user") return `<@${user_id}>`;
  if (type === "emoji") return `:${name}:`;
  if (type === "link") return fromControl(url ?? "", words.parse(text));
  if (typeof text === "string") return type === "mrkdwn" ? fromMrkdwn(text) : text;
  const children = [text, ...fields, ...elements].filter(Boolean).map(textIn);
  return children.join(/^rich_text_(section|quote|preformatted)$/.test(type ?? "") ? "" : "\n");
}

function quote(quoted: z.output<typeof quotedSchema>): string {
  const { author_name, from_url, pretext, title, text, fallback, fields, blocks } = quoted;
  const lines = [pretext, title, text, ...fields.map((field) => `${field.title ?? ""}: ${field.value ?? ""}`)];
  const body = [...lines.map((line) => fromMrkdwn(line ?? "")), ...blocks.map(textIn)].filter(Boolean).join("\n");
  const shown = body || fromMrkdwn(fallback ?? "");
  const source = [author_name && ` from ${JSON.stringify(author_name)}`, from_url && ` at ${from_url}`];
  return shown && `[Attached${source.filter(Boolean).join("")}]\n${shown.replace(/^/gm, "> ")}`;
}

const nameOf = (file: SlackFile): string => file.name || file.title || file.id;

/** What to say of a file whose bytes Slack does not hold. */
function absence(file: SlackFile): string | undefined {
  const name = JSON.stringify(nameOf(file));
  if (file.mode === "external") return `[The file ${name} is kept outside Slack, at ${file.url_private}]`;
  if (file.mode === "tombstone" || file.mode === "hidden_by_limit") return `[Slack no longer has the file ${name}.]`;
  return undefined;
}

function attachmentOf(file: SlackFile): Attachment {
  return {
    // In a channel shared between organisations, a file comes with only its id.
    ref: file.url_private_download ?? file.url_private ?? file.id,
    name: nameOf(file),
    mimeType: file.mimetype,
    size: file.size,
    voice: file.subtype === "slack_audio" || undefined,
  };
}

export function contentOf(message: Partial<z.output<typeof contentSchema>>): {
  text: string;
  attachments: Attachment[];
} {
  const { text = "", blocks = [], attachments: quotes = [] } = message;
  const files = [...(message.files ?? []), ...quotes.flatMap((quoted) => quoted.files)];
  // `text` repeats every block but a table.
  const unsaid = text ? blocks.filter((block) => nodeSchema.parse(block).type === "table") : blocks;
  const pieces = [fromMrkdwn(text), ...unsaid.map(textIn), ...quotes.map(quote), ...files.map(absence)];
  return {
    text: cutMiddle(pieces.filter(Boolean).join("\n"), MAX_MESSAGE_CHARS / 2),
    attachments: files.filter((file) => !absence(file)).map(attachmentOf),
  };
}
