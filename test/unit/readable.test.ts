import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readHtml } from "../../src/tools/web/html.ts";

const read = (html) => readHtml(html, "https://example.com/a/b").text;

const PROSE = "Figs ripen twice a year, first on old wood, then on new, and the second crop is the larger. ".repeat(4);

describe("a page as Markdown", () => {
  test.each([
    ["<h2>Figs</h2><p>Very <b> ripe </b>\n and <i></i>sweet<p>Next", "## Figs\n\nVery **ripe** and sweet\n\nNext"],
    ["<ol start=3><li><p>a<ul><li>b<li>c</ul><li>d</ol>", "3. a\n\n   - b\n   - c\n4. d"],
    ["<pre><b>if</b> a &lt; b:\n  pass</pre>", "```\nif a < b:\n  pass\n```"],
    ["<table><tr><th>A<th>B<tr><td><td><p>x|y</table>", "| A | B |\n| --- | --- |\n| | x\\|y |"],
    ['<base href="/docs/"><a href=x>X</a> <a href="javascript:go()">go</a>', "[X](https://example.com/docs/x) go"],
    ["<blockquote>a<br>b</blockquote><img alt=fig src=data:x>", "> a\n> b\n\n(image: fig)"],
    ["<script>a<b</script><style>p{}</style><!-- c --><svg><title>d</title></svg><p hidden>e</p>f", "f"],
  ])("%s", (html, markdown) => expect(read(html)).toBe(markdown));

  test("keeps an article and drops what surrounds it", () => {
    const text = read(`<!doctype html><html><head><title>On figs</title></head><body>
      <div class="sidebar"><a href="/ads">Buy now</a></div>
      <article><p>${PROSE}</p><p>${PROSE} <a href="c">More</a></p></article><footer>Cookies</footer></body></html>`);
    expect(text).toMatch(/^# On figs\n\nFigs ripen[\s\S]*\[More\]\(https:\/\/example\.com\/a\/c\)$/);
    expect(text).not.toMatch(/Buy now|Cookies/);
  });

  test("gives all of a page that is too large for a DOM, and says when nesting cuts one short", () => {
    expect(read(`${`<p>${PROSE}</p>`.repeat(5000)}<p>The end`)).toMatch(/The end$/);
    expect(readHtml(`start${"<div>".repeat(100_000)}`, "https://example.com")).toEqual({ text: "start", isCut: true });
  });

  test("keeps every word in order, however tags are nested or left open", () => {
    const tag = fc.constantFrom(..."p b a ul ol li table tr td pre h1 br blockquote div code".split(" "));
    const piece = fc.oneof(
      tag.map((name) => `<${name}>`),
      tag.map((name) => `</${name}>`),
      fc.nat().map((number) => ` w${number} `),
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
        expect(read(pieces.join("")).match(/w\d+/g)).toEqual(pieces.join("").match(/w\d+/g));
      }),
    );
  });
});
