import * as fc from "fast-check";

const filler = fc.oneof(
  fc.constantFrom("<", ">", "&", "&amp;", "😀", "👨‍👩‍👧", "東京", "@channel", "<!here>", "2 * 3"),
  fc.integer({ min: 1, max: 400 }).map((count) => "lorem ".repeat(count).trim()),
);
const phrase = filler.map((text) => `WORD ${text} WORD`);
const styled = fc
  .tuple(phrase, fc.subarray(["**", "_", "~~", "link", "`"]))
  .map(([text, styles]) =>
    styles.reduceRight(
      (inner, style) => (style === "link" ? `[${inner}](https://example.com/a?b=1&c=2)` : style + inner + style),
      text,
    ),
  );
const line = fc.array(styled, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(" "));
const lines = fc.array(line, { minLength: 1, maxLength: 4 });
const block = fc.oneof(
  line,
  line.map((text) => `## ${text}`),
  lines.map((all) => all.map((text) => `> ${text}`).join("\n")),
  lines.map((all) => all.map((text, index) => `${index + 1}. ${text}\n   - WORD`).join("\n")),
  lines.map((all) => `\`\`\`js\n${all.join("\n  ")}\n\`\`\``),
  lines.map((all) => `| WORD | WORD |\n|---|---|\n${all.map((text) => `| WORD | ${text} |`).join("\n")}`),
);

/** Markdown of every kind, long enough to split, in which each `w<number>w` must survive. */
export const markdownWithWords = fc.array(block, { minLength: 1, maxLength: 8 }).map((blocks) => {
  let count = 0;
  return blocks.join("\n\n").replaceAll("WORD", () => `w${count++}w`);
});

export const wordsIn = (text) => new Set(text.match(/w\d+w/g));
