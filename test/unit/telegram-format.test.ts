import * as fc from "fast-check";
import { expect, test } from "vitest";
import { renderTelegram } from "../../src/channels/telegram/format.ts";
import { markdownWithWords, wordsIn } from "../support/markdown.ts";
import { parseTelegramHtml } from "../support/telegram/html.ts";

const html = (markdown) =>
  renderTelegram(markdown)
    .map(({ markup }) => markup)
    .join("|");

test.each([
  ["# Title\n**bold** _italic_ ~~gone~~", "<b>Title</b>\n\n<b>bold</b> <i>italic</i> <s>gone</s>"],
  ["`**a** <b> &amp;`", "<code>**a** &lt;b&gt; &amp;amp;</code>"],
  ["snake_case_name, 2 * 3 * 4, AT&T &copy;", "snake_case_name, 2 * 3 * 4, AT&amp;T ©"],
  ["3. c\n4. d\n   - e", "3. c\n4. d\n    • e"],
  ["- [x] done\n- [ ] open", "• ☑ done\n• ☐ open"],
  ['[a](https://example.com/?x=1&y="2")', '<a href="https://example.com/?x=1&amp;y=&quot;2&quot;">a</a>'],
  ["[notes](notes.md) [x](javascript:alert(1))", "notes (notes.md) x (javascript:alert(1))"],
  ["<script>alert(1)</script>", "&lt;script&gt;alert(1)&lt;/script&gt;"],
  ["> a\n> > b", "<blockquote>a\n\nb</blockquote>"],
  ["| Fruit | Price |\n|---|---|\n| fig | 3 |\n| plum | 12 |", "<pre>Fruit  Price\nfig    3\nplum   12</pre>"],
  [`| A | B |\n|-|-|\n| ${"x".repeat(70)} | y |`, `<b>A: </b>${"x".repeat(70)} · <b>B: </b>y`],
  ["[only]: https://example.com", "[only]: https://example.com"],
])("renders %j", (markdown, expected) => {
  expect(html(markdown)).toBe(expected);
});

test("splits between paragraphs when one ends past the middle", () => {
  const [first, second] = ["a ".repeat(1300).trim(), "b ".repeat(1300).trim()];
  expect(renderTelegram(`${first}\n\n${second}`).map(({ plain }) => plain)).toEqual([first, second]);
});

test("never splits inside an emoji", () => {
  const parts = renderTelegram("👨‍👩‍👧".repeat(1200));
  expect(parts.length).toBeGreaterThan(2);
  for (const { plain } of parts) expect(plain).toMatch(/^(👨‍👩‍👧)+$/u);
});

test("text nested too deeply to parse still arrives", () => {
  expect(renderTelegram(`${">".repeat(20_000)} deep`).at(-1).plain).toContain("deep");
});

function expectAccepted(parts) {
  for (const { markup, plain } of parts) {
    expect(parseTelegramHtml(markup)).toBe(plain);
    expect(markup.length).toBeLessThanOrEqual(4096);
    expect(plain.trim() !== "" && plain.isWellFormed()).toBe(true);
  }
}

test("any Markdown becomes parts that Telegram accepts, with no word lost", () => {
  fc.assert(
    fc.property(markdownWithWords, (markdown) => {
      const parts = renderTelegram(markdown);
      expectAccepted(parts);
      expect(wordsIn(parts.map(({ plain }) => plain).join(""))).toEqual(wordsIn(markdown));
    }),
  );
});

test("so does any jumble of markup", () => {
  const piece = fc.constantFrom(
    ..."*_~`[]()<>&#|-\\\n !".split(""),
    "```",
    "\n\n",
    "a",
    "😀",
    "\ud83d",
    "https://example.com",
    "<b>",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 200, size: "max" }), (pieces) =>
      expectAccepted(renderTelegram(pieces.join(""))),
    ),
  );
});
