const TAGS = [
  "b",
  "strong",
  "i",
  "em",
  "u",
  "ins",
  "s",
  "strike",
  "del",
  "a",
  "code",
  "pre",
  "blockquote",
  "tg-spoiler",
];
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"' };

/** The text that Telegram would show for this HTML. Throws where Telegram cannot parse it. */
export function parseTelegramHtml(html) {
  const open = [];
  let text = "";
  for (const [token, closing, tag] of html.matchAll(/<(\/?)([\w-]+)(?: [\w-]+="[^"<>]*")*>|&\w+;|[^<>&]+|./gs)) {
    if (tag) {
      if (!TAGS.includes(tag)) throw new Error(`Unsupported start tag "${tag}"`);
      if (closing && open.pop() !== tag) throw new Error(`Unmatched end tag "${tag}"`);
      if (closing) continue;
      const inCode = open.includes("code") || (open.includes("pre") && tag !== "code");
      if (inCode || (["a", "blockquote"].includes(tag) && open.includes(tag)))
        throw new Error(`"${tag}" cannot be nested here`);
      open.push(tag);
    } else if (/^[<>&]/.test(token)) {
      const decoded = ENTITIES[token.slice(1, -1)];
      if (!decoded) throw new Error(`Unescaped "${token}"`);
      text += decoded;
    } else text += token;
  }
  if (open.length > 0) throw new Error(`Can't find end tag corresponding to start tag "${open[0]}"`);
  return text;
}
