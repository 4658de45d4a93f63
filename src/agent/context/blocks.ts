import {
  type AssistantBody,
  callKey,
  callsOf,
  type Entry,
  isKind,
  type RefusalBody,
  type StoredImage,
  type ToolResult,
  type UserBody,
} from "../../store/entries.ts";
import type { Note } from "../../store/schema/notes.ts";
import type { WorkspaceRow } from "../../store/schema/workspaces.ts";
import { localTime } from "../../text.ts";
import { TRIGGER_GUIDANCE } from "../silence.ts";
import { estimateTokens, IMAGE_TOKENS } from "./tokens.ts";

/** The pieces that a request is made of. A call and its result are one piece, so no cut can part them. */
export type Block = InputBlock | ExchangeBlock;

export interface InputBlock {
  type: "input";
  id: number;
  origin: "user" | "notice" | "summary" | "digest";
  text: string;
  images: StoredImage[];
}

export interface ExchangeBlock {
  type: "exchange";
  id: number;
  response: AssistantBody;
  /** One for each call in the response, in order. */
  results: ToolResult[];
}

export interface RefusalMark {
  type: "refusal";
  body: RefusalBody;
}

export const UNFINISHED: ToolResult = {
  isError: true,
  text: "This call was interrupted or failed before it gave a result. It may or may not have taken effect.",
};

type Setting = Pick<WorkspaceRow, "shared" | "timeZone">;

/** Only we may open a line with a `[[…]]` header, so nobody can pose as another speaker or as the system. */
function defuse(text: string): string {
  return text.replace(/\[(?=\[\s*(?:sent|note|notice|summary|system)\b)/gi, "[\u200b");
}

function header({ createdAt }: Entry, { sender, trigger }: UserBody, { shared, timeZone }: Setting): string {
  const time = `${localTime(createdAt, timeZone).slice(0, 16)} ${timeZone ?? "UTC"}`;
  if (trigger) return `[[sent ${time} by ${trigger}. ${TRIGGER_GUIDANCE}]]`;
  const name = sender && JSON.stringify(sender.name.replace(/[[\]]/g, "").slice(0, 80));
  const speaker = sender ? ` by ${name}${shared ? ` (id ${sender.id})` : ""}` : "";
  return `[[sent ${time}${speaker}]]`;
}

/** When the model first responded after each entry. */
function responseTimes(entries: Entry[]): Map<Entry, number | undefined> {
  let next: number | undefined;
  return new Map(
    entries.toReversed().map((entry) => {
      if (entry.body.kind === "assistant") next = entry.createdAt;
      return [entry, next];
    }),
  );
}

function noteLines(notes: Note[], { timeZone }: Setting): string[] {
  return notes.map(
    ({ text, createdAt }) => `[[note saved ${localTime(createdAt, timeZone).slice(0, 10)}]] ${defuse(text)}`,
  );
}

/**
 * A note travels with the first user message after it, which keeps the system prompt and past messages
 * unchanged. Notes come oldest first. Results whose call is gone are dropped, and missing ones filled in.
 */
export function toBlocks(entries: Entry[], notes: Note[], setting: Setting): (Block | RefusalMark)[] {
  const results = new Map(
    entries.filter(isKind("result")).map(({ turnId, body }) => [callKey({ ...body, turnId: turnId ?? 0 }), body]),
  );
  const seenAt = responseTimes(entries);
  const unplaced = [...notes];
  const input = (id: number, origin: InputBlock["origin"], text: string, images: StoredImage[] = []): InputBlock => ({
    type: "input",
    id,
    origin,
    text,
    images,
  });

  const blocks = entries.flatMap((entry): (Block | RefusalMark)[] => {
    const { id, body, turnId } = entry;
    switch (body.kind) {
      case "user": {
        // A message that waited in the inbox still gets the notes made up to the moment that it was answered.
        const until = seenAt.get(entry) ?? Number.POSITIVE_INFINITY;
        const due = unplaced.splice(0, unplaced.findLastIndex((note) => note.createdAt < until) + 1);
        const text = [...noteLines(due, setting), header(entry, body, setting), defuse(body.text)].join("\n");
        return [input(id, "user", text, body.images)];
      }
      case "notice":
        return [input(id, "notice", `[[notice: the user was sent this in your name]]\n${defuse(body.text)}`)];
      case "assistant": {
        const resultAt = (position: number): ToolResult =>
          results.get(callKey({ turnId: turnId ?? 0, iteration: body.iteration, position })) ?? UNFINISHED;
        return [
          { type: "exchange", id, response: body, results: callsOf(body).map((_, position) => resultAt(position)) },
        ];
      }
      case "refusal":
        return [{ type: "refusal", body }];
      default:
        return [];
    }
  });

  const summary = entries.findLast(isKind("summary"));
  return summary
    ? [input(0, "summary", `[[summary of the conversation so far]]\n${summary.body.text}`), ...blocks]
    : blocks;
}

const PER_MESSAGE_TOKENS = 8;
const sizes = new WeakMap<Block, number>();

function contentTokens({ text, images = [] }: Pick<ToolResult, "text" | "images">): number {
  return PER_MESSAGE_TOKENS + estimateTokens(text) + images.length * IMAGE_TOKENS;
}

function responseTokens({ content }: AssistantBody): number {
  const texts = content.map((part) => {
    if (part.type === "toolCall") return part.id + part.name + JSON.stringify(part.arguments);
    return part.type === "text" ? part.text : part.thinking;
  });
  return contentTokens({ text: texts.join("") });
}

/** Blocks are never changed in place, so a size is worked out once. */
export function tokensOf(block: Block): number {
  const size =
    sizes.get(block) ??
    (block.type === "input"
      ? contentTokens(block)
      : block.results.reduce((sum, result) => sum + contentTokens(result), responseTokens(block.response)));
  sizes.set(block, size);
  return size;
}

export function totalTokens(blocks: Block[]): number {
  return blocks.reduce((sum, block) => sum + tokensOf(block), 0);
}
