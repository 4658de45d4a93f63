import { decodeHTMLStrict } from "entities";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";

export type Mark =
  | { type: "bold" | "italic" | "strike" | "code" | "quote" }
  | { type: "block"; language?: string }
  | { type: "link"; href: string };

/** A run of visible text and its marks, outermost first. Flat, so that it can be split anywhere. */
export interface Span {
  text: string;
  marks: Mark[];
}

const WIDEST_ALIGNED_TABLE = 60;
const LONGEST_HREF = 1000;

const span = (text: string, marks: Mark[]): Span[] => [{ text, marks }];

export function plainText(spans: Span[]): string {
  return spans.map(({ text }) => text).join("");
}

function adding(marks: Mark[], mark: Mark): Mark[] {
  return marks.some(({ type }) => type === mark.type) ? marks : [...marks, mark];
}

function joined(groups: Span[][], separator: string, marks: Mark[]): Span[] {
  return groups
    .filter((group) => group.length > 0)
    .flatMap((group, index) => (index ? [...span(separator, marks), ...group] : group));
}

function link(label: Span[], href: string, marks: Mark[]): Span[] {
  const text = plainText(label);
  if (!/^(https?:\/\/|mailto:)\S+$/i.test(href) || href.length > LONGEST_HREF || !URL.canParse(href)) {
    return !href || text === href ? label : [...label, ...span(` (${href})`, marks)];
  }
  const linked = adding(marks, { type: "link", href });
  if (!text.trim()) return span(href, linked);
  return label.map((each) => ({
    ...each,
    marks: [...linked, ...each.marks.slice(marks.length).filter(({ type }) => type !== "link")],
  }));
}

function list({ items, ordered, start }: Tokens.List, marks: Mark[], indent: string): Span[] {
  const rows = items.map((item, index) => [
    ...span(`${indent}${ordered ? `${Number(start) + index}.` : "•"} `, marks),
    ...blocks(
      item.tokens.filter(({ type }) => type !== "checkbox"),
      marks,
      `${indent}    `,
      "\n",
      item.task ? (item.checked ? "☑ " : "☐ ") : "",
    ),
  ]);
  return joined(rows, "\n", marks);
}

/** Aligned columns where they fit a phone and lose no link, and otherwise one labelled line for each row. */
function table({ header, rows }: Tokens.Table, marks: Mark[]): Span[] {
  const cells = [header, ...rows].map((row) => row.map((cell) => inline(cell.tokens, marks)));
  const texts = cells.map((row) => row.map(plainText));
  const widths = header.map((_, column) =>
    texts.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const hasLink = cells.flat(2).some((each) => each.marks.some(({ type }) => type === "link"));
  if (rows.length === 0 || (!hasLink && widths.reduce((sum, width) => sum + width + 2, 0) <= WIDEST_ALIGNED_TABLE)) {
    const lines = texts.map((row) =>
      row
        .map((text, column) => text.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
    return span(lines.join("\n"), [...marks, { type: "block" }]);
  }
  const labelled = (cell: Span[], column: number): Span[] => [
    ...span(texts[0]?.[column] ? `${texts[0][column]}: ` : "", adding(marks, { type: "bold" })),
    ...cell,
  ];
  return joined(
    cells.slice(1).map((row) => joined(row.map(labelled), " · ", marks)),
    "\n",
    marks,
  );
}

function spansOf(token: MarkedToken, marks: Mark[], indent = ""): Span[] {
  switch (token.type) {
    case "heading":
    case "strong":
      return inline(token.tokens, adding(marks, { type: "bold" }));
    case "em":
      return inline(token.tokens, adding(marks, { type: "italic" }));
    case "del":
      return inline(token.tokens, adding(marks, { type: "strike" }));
    case "codespan":
      return span(token.text, [...marks, { type: "code" }]);
    case "code":
      return span(token.text, [...marks, { type: "block", language: token.lang?.match(/^[\w+#-]{1,30}/)?.[0] }]);
    case "blockquote":
      return blocks(token.tokens, adding(marks, { type: "quote" }), indent);
    case "link":
    case "image":
      return link(inline(token.tokens, marks), token.href, marks);
    case "list":
      return list(token, marks, indent);
    case "table":
      return table(token, marks);
    case "paragraph":
      return inline(token.tokens, marks);
    case "text":
      return token.tokens ? inline(token.tokens, marks) : span(decodeHTMLStrict(token.text), marks);
    case "escape":
      return span(token.text, marks);
    case "html":
      return span(/^<br\s*\/?>$/i.test(token.text) ? "\n" : token.text.replace(/\n+$/, ""), marks);
    case "br":
      return span("\n", marks);
    case "hr":
      return span("———", marks);
    default:
      return [];
  }
}

function inline(tokens: Token[], marks: Mark[]): Span[] {
  return tokens.flatMap((token) => spansOf(token as MarkedToken, marks));
}

function blocks(tokens: Token[], marks: Mark[], indent: string, separator = "\n\n", prefix = ""): Span[] {
  const groups = tokens.map((token) => spansOf(token as MarkedToken, marks, indent));
  return [...(prefix ? span(prefix, marks) : []), ...joined(groups, separator, marks)];
}

export function parseMarkdown(markdown: string): Span[] {
  const source = markdown.toWellFormed();
  try {
    const spans = blocks(new Lexer({ gfm: true }).lex(source), [], "").filter(({ text }) => text);
    return plainText(spans).trim() ? spans : span(source, []);
  } catch {
    // Nesting thousands deep overflows the parser's stack. The text still has to arrive.
    return span(source, []);
  }
}
