import * as fc from "fast-check";
import { expect, test } from "vitest";
import { inert, renderSlack } from "../../src/channels/slack/format.ts";
import { markdownWithWords, wordsIn } from "../support/markdown.ts";
import { parseMrkdwn } from "../support/slack/mrkdwn.ts";

const mrkdwn = (markdown) =>
  renderSlack(markdown)
    .map(({ markup }) => markup.replaceAll("\u200b", "·"))
    .join("|");

test.each([
  ["# Title\n**bold** _italic_ ~~gone~~", "*Title*\n\n*bold* _italic_ ~gone~"],
  ["## A **bold** heading", "*A bold heading*"],
  ["**one\ntwo**", "*one*\n*two*"],
  ["**a _b_ `c`**", "*a _b_ `c`*"],
  ["un**believ**able, 東**京**都", "un·*believ*·able, 東·*京*·都"],
  ["snake_case_name, 2 * 3 * 4, AT&T &copy;", "snake_case_name, 2 * 3 * 4, AT&amp;T ©"],
  ["3. c\n4. d\n   - e", "3. c\n4. d\n    • e"],
  ["`**a** <b> &amp;`", "`**a** &lt;b&gt; &amp;amp;`"],
  ["```js\nif (a < b) {\n  c(**d);\n}\n```", "```\nif (a &lt; b) {\n  c(**d);\n}\n```"],
  ["````\n```\n````", "```\n`·`·`\n```"],
  ["[a > b](https://example.com/?x=1&y=a|b)", "<https://example.com/?x=1&amp;y=a%7Cb|a &gt; b>"],
  ["see https://example.com/a_b_c", "see <https://example.com/a_b_c>"],
  [
    "Hi <!channel> <@U123> &lt;!here&gt; [x](!everyone)",
    "Hi &lt;!channel&gt; &lt;@U123&gt; &lt;!here&gt; x (!everyone)",
  ],
  ["> a\n>\n> b", "> a\n> \n> b"],
  ["> a\n> ```\n> b\n> ```", "> a\n> \n```\nb\n```"],
  ["| Fruit | Price |\n|---|---|\n| fig | 3 |\n| plum | 12 |", "```\nFruit  Price\nfig    3\nplum   12\n```"],
])("renders %j", (markdown, expected) => {
  expect(mrkdwn(markdown)).toBe(expected);
});

test("a long code block stays code in every part, with each line once and in order", () => {
  const lines = Array.from({ length: 300 }, (_, index) => `    line ${index} of the long listing`);
  const parts = renderSlack(`\`\`\`\n${lines.join("\n")}\n\`\`\``);
  expect(parts.length).toBeGreaterThan(2);
  expect(parts.flatMap(({ markup }) => /^```\n(.*)\n```$/s.exec(markup)[1].split("\n"))).toEqual(lines);
});

/** What Slack shows, once every part is found acceptable. */
function shown(markdown) {
  return renderSlack(markdown)
    .map(({ markup }) => {
      expect(markup.length).toBeLessThanOrEqual(3900);
      expect(markup.trim() !== "" && markup.isWellFormed()).toBe(true);
      return parseMrkdwn(markup);
    })
    .join("");
}

test("any Markdown becomes parts that Slack accepts, with no word lost", () => {
  fc.assert(
    fc.property(markdownWithWords, (markdown) => void expect(wordsIn(shown(markdown))).toEqual(wordsIn(markdown))),
  );
});

const jumble = fc
  .array(
    fc.constantFrom(
      ..."*_~`[]()<>&#|-\\\n !@.:/".split(""),
      ...["```", "\n\n", "a", "😀", "\ud83d", "https://example.com", "<!channel>", "&lt;", "> ", "- "],
    ),
    { maxLength: 200, size: "max" },
  )
  .map((pieces) => pieces.join(""));

test("no jumble of markup is refused or pings anyone", () => {
  fc.assert(fc.property(jumble, (markdown) => void shown(markdown)));
});

test("inert text has no link or mention, and only ever grows at its end", () => {
  fc.assert(
    fc.property(jumble, jumble, (start, rest) => {
      const whole = inert(start + rest);
      expect(whole).not.toMatch(/<\S(?<!\u200b)|@\w|:\/\/|\.[a-z]|\]\(/);
      expect(whole.startsWith(inert(start))).toBe(true);
      expect(whole.replaceAll("\u200b", "")).toBe(start + rest);
    }),
  );
});
