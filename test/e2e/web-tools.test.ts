import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { startFakeBrave } from "../support/brave.ts";
import { call } from "../support/model/index.ts";
import { pdfOf } from "../support/pdf.ts";
import { startSite } from "../support/site.ts";
import { useStack } from "../support/use-stack.ts";
import { until } from "../support/wait.ts";

const [site, intranet, brave] = await Promise.all([startSite(), startSite(), startFakeBrave()]);
const app = useStack({ WEB_FETCH_ALLOW_HOSTS: site.host, ...brave.settings });
afterAll(() => Promise.all([site.stop(), intranet.stop(), brave.stop()]));

const fetchAll = (...urls) => app.tools(app.newChat(), ...urls.map((url) => call("web_fetch", { url })));
const quotedIn = ({ text }) => text.match(/^<(outside-\w+)>\n([\s\S]*)\n<\/\1>$/m)?.[2];

describe("web_fetch", () => {
  test("gives a page as Markdown, and JSON and text as they are, with the status", async () => {
    const json = '{"tag": "<b>bold</b>",  "n": 1}';
    const page = site.page("text/html", '<title>Figs</title><nav>Menu</nav><p>See <a href="/more">more</a>.');
    const results = await fetchAll(
      site.redirect(page),
      site.page("application/json", json),
      site.page("text/plain", "No such fig", 404),
    );
    expect(results.map(quotedIn)).toEqual([`# Figs\n\nSee [more](${site.url}/more).`, json, "No such fig"]);
    expect(results[0].text).toContain(`HTTP 200 ${page}`);
    expect(results[2].text).toContain("HTTP 404");
    expect(results.map(({ isError }) => isError)).toEqual([false, false, true]);
  });

  test("reads pages that are not in UTF-8", async () => {
    const results = await fetchAll(
      site.page("text/html; charset=Shift_JIS", Buffer.from("3c703e938c8b9e82cc93568b43", "hex")),
      site.page("text/html", Buffer.from('<meta charset="windows-1252"><p>crème brûlée', "latin1")),
      site.page("text/csv", Buffer.from("\ufeffcafé,1", "utf16le")),
      site.page("text/html", "<p>undeclared naïveté"),
    );
    expect(results.map(quotedIn)).toEqual(["東京の天気", "crème brûlée", "café,1", "undeclared naïveté"]);
  });

  test("reads a PDF under any label, and names other binaries", async () => {
    const pdf = pdfOf("Fig prices");
    const [labelled, mislabelled, archive] = await fetchAll(
      site.page("application/pdf", pdf),
      site.page("nonsense;;", pdf),
      site.page("text/plain", gzipSync("figs")),
    );
    expect([labelled, mislabelled].map(quotedIn)).toEqual(Array(2).fill("[Page 1 of 1]\nFig prices"));
    expect(archive).toMatchObject({ isError: true, text: expect.stringContaining("application/gzip") });
  });

  test("reads on past the cap, without splitting a character", async () => {
    const text = `${"a".repeat(49_999)}🌵 the end`;
    const url = site.page("text/plain", text);
    const [first, second, past] = await app.tools(
      app.newChat(),
      ...[0, 49_999, 60_000].map((offset) => call("web_fetch", { url, offset })),
    );
    expect(first.text).toContain("Use offset=49999 to read on");
    expect(quotedIn(first) + quotedIn(second)).toBe(text);
    expect(second.text).not.toContain("read on");
    expect(past).toMatchObject({ isError: true, text: expect.stringContaining("past the end") });
  });

  test("stops downloading at its limit, counted after decompression", async () => {
    const line = Buffer.from("終わり無い".repeat(4000));
    const results = await fetchAll(
      site.serve(() => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(line) }))),
      site.serve(() => new Response(gzipSync(Buffer.alloc(2e7, "a")), { headers: { "Content-Encoding": "gzip" } })),
    );
    for (const { text } of results) expect(text).toContain("too large to read whole");
    expect(results[0].text).toContain("終わり無い");
    expect(results[1].text).toContain("of 5242879.");
  });

  test("refuses a private address that is not allowed, at any hop", async () => {
    const secret = intranet.page("text/plain", "payroll");
    const results = await fetchAll(
      secret,
      secret.replace("127.0.0.1", "0x7f.1"),
      secret.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
      site.redirect(site.redirect(secret.replace("127.0.0.1", "localhost"))),
    );
    for (const result of results)
      expect(result).toMatchObject({ isError: true, text: expect.stringMatching(/^Refused/) });
    expect(intranet.visits).toEqual([]);
  });

  test("connects, when run locally, through a network that refuses a name for a private address", async () => {
    const { PUBLIC_NETWORK } = await app.worker.miniflare.getBindings();
    const byName = intranet.page("text/plain", "payroll").replace("127.0.0.1", "localhost");
    app.expectFaults();
    const answer = await PUBLIC_NETWORK.fetch(byName).then((response) => response.text(), String);
    expect(answer).not.toContain("payroll");
    expect(intranet.visits).toEqual([]);
    expect(await (await fetch(byName)).text()).toBe("payroll");
  });

  test("names what is wrong with an address or a site", async () => {
    const results = await fetchAll(
      "figs",
      site.redirect("data:text/plain,fig"),
      site.serve((context) => context.redirect(context.req.url)),
    );
    expect(results.map(({ text }) => text)).toEqual([
      expect.stringContaining("must be a full URL"),
      expect.stringContaining("redirect's target must be a full URL"),
      "Gave up after 10 redirects.",
    ]);
  });
});

describe("web_search", () => {
  const hit = {
    title: "Figs &amp; plums",
    url: "https://example.com/figs",
    description: "It&#x27;s ripe",
    age: "May 3",
  };

  test("lists results as data, and charges for each search that is answered", async () => {
    const chat = app.newChat();
    brave.answer = (query) => ({ "figs & 無花果": [hit], spent: { status: 429, code: "QUOTA_LIMITED" } })[query] ?? [];
    const [found, none, refused] = await app.tools(
      chat,
      call("web_search", { query: "figs & 無花果", count: 3, recency: "week" }),
      call("web_search", { query: "nothing" }),
      call("web_search", { query: "spent" }),
    );
    expect(quotedIn(found)).toBe("1. Figs & plums (May 3)\nhttps://example.com/figs\nIt's ripe");
    expect(brave.searches).toContainEqual(expect.objectContaining({ count: 3, freshness: "pw" }));
    expect(none.text).toBe("No results.");
    expect(refused).toMatchObject({ isError: true, text: expect.stringContaining("QUOTA_LIMITED") });

    const query =
      "SELECT micros FROM ledger WHERE account_id = ? AND kind = 'search' AND held_until IS NULL ORDER BY 1";
    const settled = () => app.sql(query, `telegram:${chat}`);
    await until(async () => (await settled()).length === 3);
    expect((await settled()).map(({ micros }) => micros)).toEqual([0, 5000, 5000]);
  });

  test("tries again after a passing rate limit", async () => {
    app.expectFaults();
    const answers = [{ status: 429, code: "RATE_LIMITED" }, [hit]];
    brave.answer = () => answers.shift();
    expect((await app.tools(app.newChat(), call("web_search", { query: "figs" })))[0].text).toContain(hit.url);
  });

  test("is offered only with a key, as is the sandbox with a provider", async () => {
    await app.restart({ BRAVE_API_KEY: "" });
    await app.ask(app.newChat(), "Hello");
    const names = app.model.requests.at(-1).body.tools.map(({ name }) => name);
    expect(names.filter((name) => /^web_|sandbox/.test(name))).toEqual(["web_fetch"]);
  });
});
