import { crc32, gzipSync, inflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { bash, edit, metered, newWorkspace, read, write } from "../support/files.ts";
import { call } from "../support/model/index.ts";
import { pdfOf } from "../support/pdf.ts";
import { png } from "../support/telegram/media.ts";
import { useStack } from "../support/use-stack.ts";
import { until } from "../support/wait.ts";

const app = useStack({ WORKSPACE_MAX_MB: "30", WORKSPACE_MAX_FILES: "60" });

const MB = 2 ** 20;
const numbered = (count, rest = "") => Array.from({ length: count }, (_, index) => `${index + 1}${rest}`);
const failure = (pattern) => expect.stringMatching(new RegExp(`^Error: [^]*${pattern}`));
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const ls = (path, limit) => call("ls", { path, limit });
const find = (pattern, more) => call("find", { pattern, ...more });
const grep = (pattern, more) => call("grep", { pattern, ...more });
const restore = (path, more) => call("restore", { path, ...more });

describe("read", () => {
  test("applies the limit, then the cap in whole lines, and says where to read on", async () => {
    const wide = numbered(100, "é".repeat(500));
    const files = await newWorkspace(app, {
      long: `${numbered(2500).join("\n")}\n`,
      wide: wide.join("\n"),
      "it's one": "x".repeat(60_000),
      empty: "",
    });
    const results = await files.run(
      read("long"),
      read("long", { offset: 2499 }),
      read("long", { offset: 5, limit: 2 }),
      read("long", { offset: 2501 }),
      read("wide"),
      read("empty"),
      read("missing"),
      read("."),
      read("it's one"),
    );
    expect(results).toEqual([
      `${numbered(2000).join("\n")}\n\n[Lines 1-2000 of 2500. Use offset=2001 to read on.]`,
      "2499\n2500",
      "5\n6\n\n[Lines 5-6 of 2500. Use offset=7 to read on.]",
      failure("has 2500 lines"),
      `${wide.slice(0, 51).join("\n")}\n\n[Lines 1-51 of 100. Use offset=52 to read on.]`,
      "(empty file)",
      failure("No such file"),
      failure("is a directory"),
      expect.stringContaining("60000 bytes"),
    ]);
    expect(await files.run(bash(/Use bash: (.*)\]/.exec(results.at(-1))[1]))).toEqual(["x".repeat(51_200)]);
  });

  test("gives the same text however it was saved, as do grep and the shell", async () => {
    const text = "café,3\r\nnaïve,4\r\n";
    const saved = {
      plain: text.replaceAll("\r", ""),
      marked: `\ufeff${text}`,
      little: utf16(text),
      big: utf16(text).swap16(),
      western: Buffer.from(text, "latin1"),
    };
    const names = Object.keys(saved);
    const files = await newWorkspace(app, saved);
    const [found, ...texts] = await files.run(grep("^café,3$"), ...names.map((name) => read(name)));
    expect(texts.map((each) => each.replace(/\n\n\[.*windows-1252.*/, ""))).toEqual(Array(5).fill("café,3\nnaïve,4"));
    expect(found.split("\n")).toEqual(names.toSorted().map((name) => `${name}:1: café,3`));
  });

  test("shows pictures, extracts PDFs and names other binaries, whatever they are called", async () => {
    const bmp = Buffer.alloc(62);
    bmp.write("BM");
    for (const [at, value] of Object.entries({ 2: 62, 10: 54, 14: 40, 18: 2, 22: 1, 26: 0x180001 }))
      bmp.writeUInt32LE(value, Number(at));
    bmp.set([3, 2, 1, 6, 5, 4], 54);
    const saved = {
      "dot.txt": png(),
      "two.bmp": bmp,
      report: pdfOf("Figs", "Plums"),
      "broken.pdf": "%PDF-1.4 and no more",
      "a.txt": gzipSync("figs"),
      "cars.bmp": "BMW and others",
    };
    const { chat } = await newWorkspace(app, saved);
    const [dot, two, ...others] = await app.tools(chat, ...[...Object.keys(saved), "report"].map((path) => read(path)));
    expect(dot.images).toEqual([png().toString("base64")]);
    const converted = Buffer.from(two.images[0], "base64");
    expect(converted.readUInt32BE(29)).toBe(crc32(converted.subarray(12, 29)));
    expect([...inflateSync(converted.subarray(41, -16))]).toEqual([0, 1, 2, 3, 4, 5, 6]);
    const pages = "[Page 1 of 2]\nFigs\n\n[Page 2 of 2]\nPlums";
    expect(others.map(({ text }) => text)).toEqual([
      pages,
      expect.stringContaining("is damaged"),
      expect.stringMatching(/application\/gzip.*binary/),
      "BMW and others",
      pages,
    ]);
  });
});

describe("write and edit", () => {
  test("write makes parents, says what it replaced, and keeps files and directories apart", async () => {
    const files = await newWorkspace(app);
    expect(
      await files.run(
        write("a/b/c.txt", "é"),
        write("/workspace/a/./b//c.txt", "two"),
        write("a/b", "x"),
        write("a/b/c.txt/d", "x"),
        write("new/", "x"),
        write("../x", "x"),
        read("~/a/b/c.txt"),
      ),
    ).toEqual([
      "Wrote 2 bytes to a/b/c.txt.",
      expect.stringContaining("replaced 2 bytes"),
      failure("a/b is a directory"),
      failure("c.txt is a file"),
      failure("names a directory"),
      failure("outside the workspace"),
      "two",
    ]);
    expect(await files.paths()).toEqual(["a/b/c.txt"]);
  });

  test("an edit keeps a file's byte order mark, line endings and encoding", async () => {
    const savedAs = {
      marked: (text) => Buffer.from(`\ufeff${text}`),
      utf16,
      western: (text) => Buffer.from(`é${text}`, "latin1"),
    };
    const saved = (text) => Object.entries(savedAs).map(([name, encode]) => [name, encode(text)]);
    const files = await newWorkspace(app, Object.fromEntries(saved("red\r\ngreen\r\nblue\r\n")));
    const results = await files.run(
      ...Object.keys(savedAs).map((name) => edit(name, "red\ngreen", "red\nteal")),
      edit("western", "blue", "青"),
    );
    expect(results).toEqual([...Array(3).fill(expect.stringMatching(/^Made 1/)), failure("lacks a character")]);
    for (const [name, bytes] of saved("red\r\nteal\r\nblue\r\n")) expect(await files.bytes(name)).toEqual(bytes);
  });

  test("edits apply all or none, and come in the shapes that models send", async () => {
    const files = await newWorkspace(app, { a: "one two three four", noise: png() });
    const change = (oldText) => ({ oldText, newText: oldText.toUpperCase() });
    const editA = (args) => call("edit", { path: "a", ...args });
    expect(
      await files.run(
        editA({ edits: [change("four"), change("five")] }),
        editA({ edits: [] }),
        edit("missing", "a", "b"),
        edit("noise", "PNG", "GIF"),
        editA({ edits: JSON.stringify([change("one")]) }),
        editA({ edits: change("two") }),
        editA(change("three")),
      ),
    ).toEqual([
      failure("edits\\[1\\].oldText was not found"),
      failure("Invalid arguments"),
      failure("No such file"),
      failure("binary"),
      ...Array(3).fill(expect.stringMatching(/^Made 1/)),
    ]);
    expect(await files.text("a")).toBe("ONE TWO THREE four");
  });

  test("five tools in a row write one file twice within a second, and read nothing back from R2", async () => {
    const files = await newWorkspace(app);
    const calls = [write("a", "one"), read("a"), edit("a", "one", "two"), read("a"), ls()];
    const { result, r2 } = await metered(app, () => files.run(...calls));
    expect([result[1], result[3], r2]).toEqual(["one", "two", 2]);
  });
});

describe("two writers", () => {
  /** Each call is made by a conversation of its own, all at one moment. */
  async function together({ web }, calls) {
    const results = [];
    let asked = 0;
    app.model.script = async (request) => {
      if (request.results.length > 0) return results.push(request.results[0]) && "Done.";
      asked++;
      await until(() => asked === calls.length);
      return { calls: [calls[Number(/\d+$/.exec(request.asked))]] };
    };
    await app.meter({ latencyMs: 20 });
    await Promise.all(calls.map((_, index) => web.say(`writer-${index}`, `Call ${index}`)));
    await app.meter({ latencyMs: 0 });
    return results;
  }

  test("edits of one file are all kept", async () => {
    const words = ["fig", "plum", "pear", "lime"];
    const files = await newWorkspace(app, { list: words.join(" ") });
    await together(
      files,
      words.map((word) => edit("list", word, word.toUpperCase())),
    );
    expect(await files.text("list")).toBe("FIG PLUM PEAR LIME");
  });

  test("a command whose file changed under it says so, and changes nothing", async () => {
    const files = await newWorkspace(app, { log: "" });
    const results = await together(
      files,
      ["a", "b"].map((name) => bash(`sleep 1; echo ${name} | tee -a log > ${name}`)),
    );
    expect(results.filter(({ isError }) => isError)).toMatchObject([
      { text: expect.stringContaining("Someone else changed log") },
    ]);
    expect(await files.paths()).toEqual([(await files.text("log")).trim(), "log"]);
  });
});

describe("ls, find and grep", () => {
  const tree = {
    ".env": "fig",
    ".gitignore": "*.log\nout/\n!keep.log\n",
    "B.md": "one\nFig\nthree\nfour\nfig.\n",
    "a.md": "fig",
    "keep.log": "fig",
    "out/x.md": "fig",
    "picture.png": Buffer.concat([png(), Buffer.from("fig")]),
    "src/.gitignore": "/top.ts",
    "src/deep/top.ts": "fig",
    "src/run.log": "fig",
    "src/top.ts": "fig",
  };

  test("ls sorts ignoring case, marks directories, and suggests more only when there is more", async () => {
    const files = await newWorkspace(app, tree);
    const [, ...results] = await files.run(
      bash("mkdir void"),
      ls(),
      ls("src", 4),
      ls("src", 0),
      ls("void"),
      read("void"),
      ls("a.md"),
      ls("no"),
    );
    expect(results).toEqual([
      ".env\n.gitignore\na.md\nB.md\nkeep.log\nout/\npicture.png\nskills/\nsrc/\nvoid/",
      ".gitignore\ndeep/\nrun.log\ntop.ts",
      ".gitignore\n\n[The limit of 1 was reached. Use limit=2 for more.]",
      "(empty directory)",
      failure("is a directory"),
      failure("not a directory"),
      failure("No such path"),
    ]);
  });

  test("find matches names at any depth, anchors paths, and honours .gitignore", async () => {
    const files = await newWorkspace(app, tree);
    expect(
      await files.run(
        find("*.{ts,log}"),
        find("?.md"),
        find("A.md"),
        find("deep/*"),
        find("deep/*", { path: "src" }),
        find("*", { path: "src", limit: 2 }),
        find("*", { path: "out" }),
        find("*", { path: "no" }),
      ),
    ).toEqual([
      "keep.log\nsrc/deep/top.ts",
      "B.md\na.md",
      "No files found.",
      "No files found.",
      "deep/top.ts",
      ".gitignore\ndeep/\n\n[The limit of 2 was reached. Use limit=4 for more.]",
      "x.md",
      failure("No such path"),
    ]);
  });

  test("grep passes over ignored and binary files, and shows context", async () => {
    const files = await newWorkspace(app, tree);
    expect(
      await files.run(
        grep("^fig"),
        grep("fig", { path: "src" }),
        grep("fig.", { literal: true, glob: "?.md" }),
        grep("fig", { path: "B.md", ignoreCase: true, context: 1, limit: 1 }),
        grep("^fig", { glob: "*.md", limit: 2 }),
        grep("quince"),
        grep("(fig"),
        grep("fig", { path: "no" }),
      ),
    ).toEqual([
      ".env:1: fig\nB.md:5: fig.\na.md:1: fig\nkeep.log:1: fig\nsrc/deep/top.ts:1: fig",
      "deep/top.ts:1: fig",
      "B.md:5: fig.",
      "B.md-1- one\nB.md:2: Fig\nB.md-3- three\n\n[The limit of 1 was reached. Use limit=2 for more.]",
      "B.md:5: fig.\na.md:1: fig",
      "No matches found.",
      failure("Invalid pattern"),
      failure("No such path"),
    ]);
  });

  test("grep cuts long lines and long results, and no pattern makes it backtrack", async () => {
    const files = await newWorkspace(app, { a: numbered(200, "a".repeat(600)).join("\n") });
    const [capped, limited, evil] = await files.run(
      grep("a", { limit: 200 }),
      grep("^\\d*1", { limit: 1 }),
      grep("(a+)+b", { path: "a" }),
    );
    expect(capped).toMatch(/a… \[cut\]\n\n\[Cut at 51200 bytes.*\]\n\[Lines are cut at 500/);
    expect(Buffer.byteLength(capped.split("\n\n")[0])).toBeLessThanOrEqual(51_200);
    expect(limited.split("\n")[0]).toBe(`a:1: 1${"a".repeat(499)}… [cut]`);
    expect(evil).toBe("No matches found.");
  });
});

describe("restore", () => {
  test("brings back a previous version, a chosen one, or a directory's deleted files", async () => {
    const files = await newWorkspace(app, { "d/a": "first", "d/b": "bee", "d.txt": "beside" });
    const results = await files.run(
      write("d/a", "second"),
      write("d/a", "third"),
      restore("d/a"),
      read("d/a"),
      bash("rm -r d d.txt"),
      restore("d"),
      restore("d/a", { list: true }),
      restore("never"),
    );
    expect([results[3], results[7]]).toEqual(["second", failure("Nothing like that is kept")]);
    expect([await files.paths(), await files.text("d/b")]).toEqual([["d/a", "d/b"], "bee"]);
    const version = Number(/\d+/.exec(results[6].split("\n").at(-1)));
    expect((await files.run(restore("d/a", { version }), read("d/a")))[1]).toBe("first");
    const stranger = await newWorkspace(app);
    expect(await stranger.run(restore(".", { version }))).toEqual([failure("Nothing like that is kept")]);
  });

  test("works for seven days, after which the bytes leave R2 unless a copy needs them", async () => {
    const files = await newWorkspace(app, { a: "gone", b: "copied" });
    await files.run(bash("cp b c"), bash("rm a b"));
    const age = (hours) =>
      app.sql("UPDATE kept_blobs SET expires_at = expires_at - ? WHERE workspace_id = ?", hours * 3_600_000, files.id);
    await age(7 * 24 - 1);
    await app.heartbeat();
    expect((await files.run(restore(".", { list: true })))[0].split("\n")).toHaveLength(2);
    await age(2);
    await app.heartbeat();
    expect(await files.run(restore("a"))).toEqual([failure("Nothing like that is kept")]);
    expect(await storedFor(files)).toEqual(["copied"]);
  });
});

/** The contents of every object that a workspace has in R2. */
async function storedFor({ id }) {
  const bucket = await app.bucket();
  const { objects } = await bucket.list({ prefix: `workspaces/${encodeURIComponent(id)}/` });
  return Promise.all(objects.map(async ({ key, size }) => (size > MB ? size : (await bucket.get(key)).text())));
}

describe("limits", () => {
  test("a file of 25 MB can be read and searched, and past the workspace's size nothing is written", async () => {
    const line = `${"x".repeat(63)}\n`;
    const files = await newWorkspace(app, {
      big: Buffer.concat([Buffer.alloc(25 * MB - 4, line), Buffer.from("\nend")]),
    });
    expect((await files.web.call("PUT", "/file?path=over", new Blob([Buffer.alloc(25 * MB + 1)]))).ok).toBe(false);
    expect(
      await files.run(
        read("big", { offset: 409_601 }),
        grep("^end$"),
        bash("echo small > a; cp big copy"),
        bash("wc big"),
        edit("big", "end", "fin"),
      ),
    ).toEqual([
      "end",
      "big:409601: end",
      failure("at most 30 MB, so nothing was written"),
      failure("over the shell's 1 MB[^]*read or grep"),
      failure("up to 4 MB"),
    ]);
    expect([await files.paths(), await storedFor(files)]).toEqual([["big"], [25 * MB]]);
  });

  test("a full workspace takes no more files, and can still change and shrink", async () => {
    const files = await newWorkspace(app);
    const results = await files.run(
      bash("touch f{1..60}"),
      write("more", "x"),
      write("f1", "x"),
      bash("mv f2 moved; rm f3"),
      write("more", "x"),
    );
    expect(results.map((text) => text.startsWith("Error"))).toEqual([false, true, false, false, false]);
    expect(results[1]).toContain("at most 60 files");
  });

  test("when storage fails in passing, a file is whole or unchanged, and no object is left unaccounted for", async () => {
    app.expectFaults();
    const files = await newWorkspace(app);
    await app.meter({ faultRate: 0.15, faultSeed: 7 });
    const outcomes = [];
    for (const name of numbered(25))
      outcomes.push([name, (await files.web.call("PUT", `/file?path=${name}`, new Blob([name]))).ok]);
    await app.meter({ faultRate: 0 });
    expect(new Set(outcomes.map(([, ok]) => ok)).size).toBe(2);
    for (const [name, ok] of outcomes) expect(ok ? [name] : [name, undefined]).toContain(await files.text(name));
    await app.sql("UPDATE kept_blobs SET expires_at = 0 WHERE workspace_id = ?", files.id);
    await app.heartbeat();
    expect((await storedFor(files)).sort()).toEqual(await files.paths());
  });
});

test("one person's notes and files are out of another's reach, and stay their own", async () => {
  const [ada, bob] = [await newWorkspace(app), await newWorkspace(app)];
  await ada.run(call("remember", { note: "My door code is 8264" }), write("code.txt", "8264"));
  const [{ blob }] = await app.sql("SELECT blob FROM files WHERE workspace_id = ?", ada.id);
  const log = `memory/${new Date().toISOString().slice(0, 10)}.md`;
  app.model.requests.length = 0;
  await bob.run(
    grep("door|82\\d\\d"),
    grep("door", { path: ".." }),
    find("**"),
    ...[log, "code.txt", `../${ada.id}/code.txt`, blob].map((path) => read(path)),
    bash(`grep -r 'door code' / ; cat ${log} ../*/code.txt; env`),
    restore("."),
  );
  expect(app.model.requests.at(-1).results).toHaveLength(9);
  expect(app.model.requests.map(({ raw }) => raw).join()).not.toMatch(/\b8264\b/);
  await ada.web.say("fresh", "What is my code?");
  expect(app.model.requests.at(-1).raw).toContain("door code is 8264");
});

test("a line too long for read and for bash can be read in pieces", async () => {
  const files = await newWorkspace(app, { "export.json": `${"😀".repeat(300_000)}the end` });
  const [first, last] = await files.run(read("export.json"), read("export.json", { offset: 31 }));
  expect([first.replaceAll("😀", ""), last]).toEqual(["\n\n[Lines 1-1 of 31. Use offset=2 to read on.]", "the end"]);
});
