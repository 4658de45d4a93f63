import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { fileHref } from "../router.ts";
import { CopyButton, Scroller } from "./parts.tsx";

// Tokens become elements and text nodes, never HTML, so nothing that a model writes can be markup.

function decodeEntities(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    return new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent ?? entity;
  });
}

function link(target: string, content: ComponentChildren): ComponentChildren {
  const href = decodeEntities(target);
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return (
      <a href={href} title={href} target="_blank" rel="noopener noreferrer">
        {content}
      </a>
    );
  }
  const path = href.replace(/^(\/workspace|\.)\//, "");
  return /^[^/#:][^:]*$/.test(path) ? <a href={fileHref(path.replaceAll("%20", " "))}>{content}</a> : content;
}

export function Code({ text, label }: { text: string; label?: string }): VNode {
  return (
    <div class="code">
      <div class="code-bar">
        <span>{label}</span>
        <CopyButton text={text} />
      </div>
      <Scroller>
        <pre>{text}</pre>
      </Scroller>
    </div>
  );
}

function table({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[], Cell: "th" | "td"): VNode => (
    <tr>
      {cells.map(({ align, tokens }) => (
        <Cell style={{ textAlign: align }}>{renderAll(tokens)}</Cell>
      ))}
    </tr>
  );
  return (
    <Scroller>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </Scroller>
  );
}

const WRAPPERS = {
  paragraph: "p",
  blockquote: "blockquote",
  list_item: "li",
  strong: "strong",
  em: "em",
  del: "del",
} as const;

function render(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? renderAll(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      if (/^<br\s*\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} label={token.lang} />;
    case "link":
      return link(token.href, renderAll(token.tokens));
    // Loading it would tell another host whatever the model put in its address.
    case "image":
      return link(token.href, `Image: ${token.text || token.href}`);
    case "heading": {
      const Heading = token.depth <= 2 ? "h2" : "h3";
      return <Heading>{renderAll(token.tokens)}</Heading>;
    }
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{renderAll(token.items)}</ol>
      ) : (
        <ul>{renderAll(token.items)}</ul>
      );
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    default: {
      const Wrapper = WRAPPERS[token.type];
      return <Wrapper>{renderAll(token.tokens)}</Wrapper>;
    }
  }
}

function renderAll(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(render);
}

/** Deeper than anyone writes, and far short of what would overflow the stack. */
const MAX_DEPTH = 40;

function isTooDeep(tokens: Token[], depth = 0): boolean {
  const childrenOf = (token: Token): Token[] =>
    ("items" in token ? token.items : "tokens" in token && token.tokens) || [];
  return depth > MAX_DEPTH || tokens.some((token) => isTooDeep(childrenOf(token), depth + 1));
}

function parse(text: string): Token[] | undefined {
  try {
    const tokens = new Lexer({ gfm: true, breaks: true }).lex(text);
    return isTooDeep(tokens) ? undefined : tokens;
  } catch {
    return undefined;
  }
}

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    const tokens = parse(text);
    return <div class="markdown">{tokens ? renderAll(tokens) : <p class="verbatim">{text}</p>}</div>;
  }, [text]);
}
