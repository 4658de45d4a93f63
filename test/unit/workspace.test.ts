import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { editBytes } from "../../src/tools/files/edit.ts";
import { capTail, MAX_BYTES, MAX_LINES } from "../../src/tools/files/output.ts";
import { applyReplacements } from "../../src/tools/files/replacements.ts";
import { resolvePath, WorkspaceError } from "../../src/workspace/paths.ts";

describe("paths", () => {
  const piece = fc.oneof(
    fc.constantFrom(
      "/",
      "/",
      "..",
      ".",
      "~",
      "workspace",
      "workspace2",
      "\\",
      "%2e%2e",
      "é",
      "e\u0301",
      "\0",
      "\ud800",
    ),
    fc.string({ unit: "grapheme", maxLength: 3 }),
  );
  const spelling = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(""));

  test("any spelling is refused, or gives a name inside the workspace that means the same again", () => {
    fc.assert(
      fc.property(spelling, (input) => {
        let path;
        try {
          path = resolvePath(input);
        } catch (error) {
          return error instanceof WorkspaceError;
        }
        const names = path === "" ? [] : path.split("/");
        expect(names.filter((name) => ["", ".", ".."].includes(name) || /\p{Cc}/u.test(name))).toEqual([]);
        expect(resolvePath(`/workspace/${path}`)).toBe(path);
        return true;
      }),
      { numRuns: 2000 },
    );
  });

  test.each(["..", "a/../../b", "/etc/passwd", "/workspace2/a", "/workspace/../a", "~/..", "a\0b", "x".repeat(1025)])(
    "%j is refused",
    (input) => expect(() => resolvePath(input)).toThrow(WorkspaceError),
  );

  test("spellings of one file agree", () => {
    const spellings = ["a/é", "./a//e\u0301", "~/a/é", "/workspace/b/../a/é/"];
    expect(spellings.map(resolvePath)).toEqual(Array(4).fill("a/é"));
  });
});

describe("edits", () => {
  const words = fc.string({ unit: fc.constantFrom(..."ab é’“–ﬁ\u00a0\t😀$&"), maxLength: 8 });
  const lines = fc.array(fc.tuple(words, fc.constantFrom("\n", "\r\n", "  \n")), { minLength: 1, maxLength: 8 });
  /** Each line begins with a tag of its own. */
  const textOf = (all) => all.map(([text, ending], index) => `<${index}>${text}${ending}`).join("");

  test("change what they match and not one byte more, in any encoding", () => {
    const encodings = [(text) => Buffer.from(text), (text) => Buffer.from(`\ufeff${text}`, "utf16le")];
    fc.assert(
      fc.property(lines, fc.nat(), words, fc.constantFrom(...encodings), (all, pick, added, encode) => {
        const [original, oldText] = [textOf(all), `<${pick % all.length}>`];
        const edited = editBytes(encode(original), [{ oldText, newText: `[${added}]` }]);
        expect(Buffer.from(edited)).toEqual(encode(original.replace(oldText, () => `[${added}]`)));
      }),
    );
  });

  test("find a line quoted in plain ASCII, and leave the other lines as they were", () => {
    const plainly = (text) => text.normalize("NFKC").replaceAll("’", "'").replaceAll("“", '"').replaceAll("–", "-");
    fc.assert(
      fc.property(lines, fc.nat(), (all, pick) => {
        const at = pick % all.length;
        const closed = all.map(([text, ending]) => [`${text};`, ending]);
        const edited = applyReplacements(textOf(closed), [
          { oldText: `<${at}>${plainly(closed[at][0])}`, newText: `<${at}>new` },
        ]);
        expect(edited).toBe(textOf(closed.with(at, ["new", closed[at][1]])));
      }),
    );
  });

  test("give the same result in any order", () => {
    fc.assert(
      fc.property(lines, (all) => {
        const edits = all.map((_, index) => ({ oldText: `<${index}>`, newText: `<${index + 1}>` }));
        const shifted = textOf(all).replace(/<(\d)>/g, (_, index) => `<${Number(index) + 1}>`);
        for (const order of [edits, edits.toReversed()]) expect(applyReplacements(textOf(all), order)).toBe(shifted);
      }),
    );
  });

  test.each([
    [[{ oldText: "", newText: "x" }], "edits[0].oldText is empty"],
    [[{ oldText: "it's", newText: "x" }], "matches 2 places"],
    [[{ oldText: "one", newText: "one" }], "would change nothing"],
    [["one it", "ne"].map((oldText) => ({ oldText, newText: "x" })), "edits[1] overlaps edits[0]"],
  ])("%j fail, naming the cause", (edits, cause) => {
    expect(() => applyReplacements("one it's it’s", edits)).toThrow(cause);
  });
});

test("a command's output keeps an end that fits the cap, in whole characters", () => {
  const run = fc.tuple(fc.constantFrom("a", "é", "😀", "\n", "line\n"), fc.nat(30_000));
  fc.assert(
    fc.property(fc.array(run, { maxLength: 4 }), (runs) => {
      const output = runs.map(([text, times]) => text.repeat(times)).join("");
      const { text, cut } = capTail(output);
      const whole = output.replace(/\n$/, "");
      expect([whole.endsWith(text), text.isWellFormed(), cut === undefined]).toEqual([true, true, text === whole]);
      expect(Buffer.byteLength(text) <= MAX_BYTES && text.split("\n").length <= MAX_LINES).toBe(true);
    }),
  );
});
