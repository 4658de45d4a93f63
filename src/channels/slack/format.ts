import type { Part } from "../../store/schema/outbox.ts";
import { type Mark, parseMarkdown, type Span } from "../markdown/spans.ts";
import { splitSpans } from "../markdown/split.ts";

const PART_CHARS = 3900;

/** A zero-width space. mrkdwn has no escape for its own marks, but this between two characters parts them. */
const GAP = "\u200b";

const EMPHASIS: Partial<Record<Mark["type"], string>> = { bold: "*", italic: "_", strike: "~" };

/** Every mention, `<!channel>` included, needs a raw `<`. */
export function escapeMrkdwn(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function unescapeMrkdwn(text: string): string {
  return text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

/**
 * For where Slack cannot be told to leave links alone: breaks up whatever it could take for a link or
 * a mention. The result for a text begins with the result for any start of it, so it can be streamed.
 */
export function inert(text: string): string {
  return text.replace(/(?<=[<@])(?=\S)|(?<=:)(?=\/)|(?<=\.)(?=\p{L})|(?<=\])(?=[(:])/gu, GAP);
}

const literal = (text: string): string => escapeMrkdwn(text).replace(/(?<=`)(?=`)/g, GAP);

/** Neighbours that share the mark at `depth`, or that have none there. */
function runsOf(spans: Span[], depth: number): Span[][] {
  const runs: Span[][] = [];
  for (const span of spans) {
    const run = runs.at(-1);
    if (run && run[0]?.marks[depth] === span.marks[depth]) run.push(span);
    else runs.push([span]);
  }
  return runs;
}

/** A style ends with its line, and must touch the text at both ends. */
function eachLine(text: string, mark: string): string {
  return text.replace(/\S(?:.*\S)?/g, (line) => mark + line + mark);
}

function marked(mark: Mark, run: Span[], depth: number): string {
  const text = run.map((span) => span.text).join("");
  switch (mark.type) {
    case "block":
      return `\`\`\`\n${literal(text)}\n\`\`\``;
    case "code":
      // Inline code has no way to hold a backtick.
      return text.includes("`") ? literal(text) : eachLine(literal(text), "`");
    case "link": {
      const href = escapeMrkdwn(mark.href.replace(/[|`]/g, encodeURIComponent));
      return text === mark.href ? `<${href}>` : `<${href}|${literal(text).replaceAll("\n", " ")}>`;
    }
    case "quote":
      // Within a code block a `>` would be shown, so the block steps out of the quote.
      return toMrkdwn(run, depth + 1).replace(/```\n[\s\S]*?\n```|^/gm, (block) => block || "> ");
    default:
      return eachLine(toMrkdwn(run, depth + 1), EMPHASIS[mark.type] ?? "");
  }
}

/** Slack sees a style only at the edge of a word, a quote only at the start of a line, and a fence in any three backticks. */
function separator(before: string, after: string, startsQuote: boolean): string {
  const seam = before.slice(-1) + after.slice(0, 1);
  if (startsQuote && /[^\n]$/.test(before.slice(-1))) return "\n";
  return /[\p{L}\p{N}][*_~`]|[*_~`][\p{L}\p{N}]|([*_~`])\1/u.test(seam) ? GAP : "";
}

function toMrkdwn(spans: Span[], depth = 0): string {
  const pieces = runsOf(spans, depth).map((run) => {
    const mark = run[0]?.marks[depth];
    const markup = mark ? marked(mark, run, depth) : literal(run.map(({ text }) => text).join(""));
    return { markup, isQuote: mark?.type === "quote" };
  });
  return pieces
    .map(({ markup, isQuote }, index) => separator(pieces[index - 1]?.markup ?? "", markup, isQuote) + markup)
    .join("");
}

export function renderSlack(markdown: string): Part[] {
  return splitSpans(parseMarkdown(markdown), PART_CHARS, toMrkdwn).map((part) => ({ type: "text", ...part }));
}
