import { isProbablyReaderable, Readability } from "@mozilla/readability";
import { Parser } from "htmlparser2";
import { parseHTML } from "linkedom";
import { type Attributes, MarkdownRenderer } from "./markdown.ts";

const MAX_DEPTH = 512;
const MAX_CHARS = 5 * 2 ** 20;
const MAX_BASE_CHARS = 2048;
const CHUNK_CHARS = 65_536;

/** Readability needs a DOM, which costs memory for each node, and it walks each node once for each ancestor. */
const DOM_LIMITS = { chars: 1_500_000, textChars: 400_000, nodes: 25_000, depth: 64, visits: 300_000 };

// linkedom does not supply these when a page leaves them out, so every page gets ours.
const FRAME = /<(?:!doctype|\/?(?:html|head|body))(?=[\s>])[^<>]*>/gi;

const UNREAD = new Set(["title", "script", "style", "template", "svg", "iframe", "select", "nav"]);
const READ_ATTRIBUTES = new Set(["href", "alt", "start", "hidden"]);

export interface Readable {
  text: string;
  /** The end is missing. */
  isCut: boolean;
}

interface Rendered extends Readable {
  title: string;
  base: string;
  fitsInDom: boolean;
}

/** The part of a page that a person came to read, as Markdown. A page too large to pick that from is given whole. */
export function readHtml(html: string, url: string): Readable {
  const markup = html.replace(FRAME, "");
  const page = render(markup, url);
  const article = page.fitsInDom && articleOf(markup);
  const { text } = article ? render(article, page.base) : page;
  const heading = page.title && !text.startsWith(`# ${page.title}`) ? `# ${page.title}` : "";
  return { text: [heading, text].filter(Boolean).join("\n\n"), isCut: page.isCut };
}

function articleOf(markup: string): string | null | undefined {
  const { document } = parseHTML(`<html><head></head><body>${markup}</body></html>`);
  // On an index, a table or a short page, Readability would discard what matters.
  return isProbablyReaderable(document) ? new Readability(document, { disableJSONLD: true }).parse()?.content : null;
}

/** One pass, which builds no tree. */
function render(markup: string, url: string): Rendered {
  const renderer = new MarkdownRenderer(url);
  const open: { name: string; isUnread: boolean; end?: () => void }[] = [];
  let opening: { name: string; attributes: Attributes } | undefined;
  const dom = { textChars: 0, nodes: 0, depth: 0, visits: 0 };
  let title = "";
  let isCut = false;

  // Attributes are taken one at a time, so that the parser keeps none. The tag is complete at the next event.
  function finishTag(): void {
    if (!opening) return;
    const { name, attributes } = opening;
    opening = undefined;
    const isUnread = open.at(-1)?.isUnread || UNREAD.has(name) || "hidden" in attributes;
    if (name === "base" && attributes.href && attributes.href.length < MAX_BASE_CHARS)
      renderer.base = URL.parse(attributes.href, url)?.href ?? url;
    open.push({ name, isUnread, end: isUnread ? undefined : renderer.open(name, attributes) });
  }

  function count(): void {
    dom.nodes++;
    dom.depth = Math.max(dom.depth, open.length);
    dom.visits += open.length;
    if (open.length < MAX_DEPTH && renderer.out.length < MAX_CHARS) return;
    isCut = true;
    parser.pause();
  }

  const parser = new Parser({
    onopentagname(name) {
      finishTag();
      opening = { name, attributes: {} };
      count();
    },
    onattribute(name, value) {
      if (opening && READ_ATTRIBUTES.has(name)) opening.attributes[name] ??= value;
      dom.nodes++;
    },
    ontext(text) {
      finishTag();
      const parent = open.at(-1);
      if (!/^(script|style)$/.test(parent?.name ?? "")) dom.textChars += text.length;
      if (!parent?.isUnread) renderer.text(text);
      else if (parent.name === "title" && !open.at(-2)?.isUnread && title.length < CHUNK_CHARS) title += text;
      count();
    },
    onclosetag() {
      finishTag();
      open.pop()?.end?.();
    },
    oncomment: count,
    onprocessinginstruction: count,
  });
  for (let at = 0; at < markup.length && !isCut; at += CHUNK_CHARS) parser.write(markup.slice(at, at + CHUNK_CHARS));
  parser.end();

  return {
    text: renderer.out.toString(),
    isCut,
    title: title.replace(/\s+/g, " ").trim(),
    base: renderer.base,
    fitsInDom:
      markup.length <= DOM_LIMITS.chars &&
      dom.textChars <= DOM_LIMITS.textChars &&
      dom.nodes <= DOM_LIMITS.nodes &&
      dom.depth <= DOM_LIMITS.depth &&
      dom.visits <= DOM_LIMITS.visits,
  };
}
