import { head } from "../../text.ts";
import { plainText, type Span } from "./spans.ts";

const graphemes = new Intl.Segmenter();

/** How much of `text`, which is too long, goes into a part of at most `limit`. */
function cutPoint(text: string, limit: number): number {
  for (const separator of ["\n\n", "\n", " "]) {
    const at = text.lastIndexOf(separator, limit - separator.length);
    if (at >= limit / 2) return at + separator.length;
  }
  return graphemes.segment(text).containing(limit)?.index || head(text, limit).length || 2;
}

function slice(spans: Span[], from: number, to: number): Span[] {
  let end = 0;
  return spans.flatMap((span) => {
    const start = end;
    end += span.text.length;
    return end > from && start < to ? [{ ...span, text: span.text.slice(Math.max(0, from - start), to - start) }] : [];
  });
}

/**
 * Splits into parts whose markup is at most `limit` long, between paragraphs where it can, and never
 * inside a character. Each part keeps its marks, so a code block that is split stays code.
 */
export function splitSpans(
  spans: Span[],
  limit: number,
  toMarkup: (spans: Span[]) => string,
): { markup: string; plain: string }[] {
  const text = plainText(spans);
  const parts: { markup: string; plain: string }[] = [];
  let from = 0;
  let room = limit;
  while (from < text.length) {
    const length = text.length - from <= room ? text.length - from : cutPoint(text.slice(from, from + room + 32), room);
    const plain = text.slice(from, from + length).replace(/\n{1,2}$/, "");
    const markup = toMarkup(slice(spans, from, from + plain.length));
    if (markup.length > limit && length > 2) {
      room = Math.max(2, Math.min(length - 1, Math.floor((length * limit) / markup.length)));
      continue;
    }
    if (plain.trim()) parts.push({ markup, plain });
    from += length;
    room = limit;
  }
  return parts;
}
