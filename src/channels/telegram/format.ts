import type { Part } from "../../store/schema/outbox.ts";
import { head } from "../../text.ts";
import type { PreviewContent } from "../channel.ts";
import { type Mark, parseMarkdown, type Span } from "../markdown/spans.ts";
import { splitSpans } from "../markdown/split.ts";

const PART_CHARS = 4000;

function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function tagsOf(mark: Mark): [open: string, close: string] {
  if (mark.type === "link") return [`<a href="${escapeHtml(mark.href).replaceAll('"', "&quot;")}">`, "</a>"];
  if (mark.type === "block") {
    return mark.language ? [`<pre><code class="language-${mark.language}">`, "</code></pre>"] : ["<pre>", "</pre>"];
  }
  const tag = { bold: "b", italic: "i", strike: "s", code: "code", quote: "blockquote" }[mark.type];
  return [`<${tag}>`, `</${tag}>`];
}

/** Telegram lets nothing but a quote contain code, so a link gives up its code style and code its emphasis. */
function allowed(marks: Mark[]): Mark[] {
  if (marks.some(({ type }) => type === "link")) return marks.filter(({ type }) => type !== "code");
  const isCode = ({ type }: Mark): boolean => type === "code" || type === "block";
  return marks.some(isCode) ? marks.filter((mark) => isCode(mark) || mark.type === "quote") : marks;
}

function toHtml(spans: Span[]): string {
  let html = "";
  const open: Mark[] = [];
  for (const { text, marks } of [...spans, { text: "", marks: [] }]) {
    const wanted = allowed(marks);
    const differsAt = open.findIndex((mark, index) => mark !== wanted[index]);
    for (const mark of differsAt < 0 ? [] : open.splice(differsAt).reverse()) html += tagsOf(mark)[1];
    for (const mark of wanted.slice(open.length)) {
      html += tagsOf(mark)[0];
      open.push(mark);
    }
    html += escapeHtml(text);
  }
  return html;
}

export function renderTelegram(markdown: string): Part[] {
  return splitSpans(parseMarkdown(markdown), PART_CHARS, toHtml).map((part) => ({ type: "text", ...part }));
}

/** A preview is one message, so of a longer text it shows the part that is growing. */
export function renderPreview(content: PreviewContent): string {
  if ("status" in content) return `<i>${escapeHtml(head(content.status, 200).toWellFormed())}</i>`;
  return splitSpans(parseMarkdown(content.text), PART_CHARS, toHtml).at(-1)?.markup ?? "…";
}
