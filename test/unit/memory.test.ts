import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fitNotes, fitSections } from "../../src/memory/budget.ts";
import { BUILT_IN_SKILLS } from "../../src/memory/built-in-skills.ts";
import { logSize, parseLogEdit, renderLog } from "../../src/memory/daily-log.ts";
import { isPersonaOrSkill } from "../../src/memory/paths.ts";
import { termsOf } from "../../src/memory/recall.ts";
import { redactorOf } from "../../src/memory/redaction.ts";
import { parseSkill } from "../../src/memory/skills.ts";
import { foldCase } from "../../src/store/text-search.ts";

const anyText = (maxLength) => fc.string({ unit: "grapheme", maxLength, size: "max" });

describe("a day's log", () => {
  const day = "2027-03-12";
  const noteText = fc
    .oneof(anyText(30), fc.constantFrom("a\n\nb", "a\r\nb", "a\n### 09:00:00\nb", "### 09:00:01"))
    .map((text) => text.trim())
    .filter(Boolean);
  const notes = fc.array(fc.record({ time: fc.constantFrom("09:00:00", "09:00:01"), text: noteText }), {
    minLength: 1,
  });
  const stored = fc.constantFrom(undefined, "# Imported\n\n### 09:00:00\nold\n", "no line end");

  test("is as large as its listing says", () => {
    fc.assert(
      fc.property(notes, stored, (notes, stored) => {
        const bytes = notes.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
        expect(logSize({ day, count: notes.length, bytes }, stored?.length)).toBe(
          Buffer.byteLength(renderLog(day, stored, notes)),
        );
      }),
    );
  });

  test("changes nothing when it is saved as it was read", () => {
    fc.assert(
      fc.property(notes, stored, (notes, stored) => {
        expect(parseLogEdit(day, renderLog(day, stored, notes), notes)).toEqual({
          stored: stored ?? null,
          changed: [],
        });
      }),
    );
  });

  test("tells an edited note from a removed one and from other text, with any line ends", () => {
    const notes = ["tea", "jam", "figs"].map((text, index) => ({ time: `09:00:0${index}`, text }));
    const log = `# ${day}\nTo do: call Ada\n\n### 09:00:00\ncoffee\n\n### 09:00:02\nfigs`;
    for (const saved of [log, log.replaceAll("\n", "\r\n")]) {
      const { stored, changed } = parseLogEdit(day, saved, notes);
      expect(stored.replaceAll("\r", "")).toBe(`# ${day}\nTo do: call Ada\n`);
      expect(changed).toEqual([{ note: notes[1] }, { note: notes[0], text: "coffee" }]);
    }
  });
});

describe("redaction", () => {
  test.each([
    ["8264", "Code8264, not 18264 or 82645", "Code[forgotten], not 18264 or 82645"],
    ["Ann", "ANN is planning; ask Ann's dad", "[forgotten] is planning; ask [forgotten]'s dad"],
    ["Ann", '{"to":"x\\nAnn"}', '{"to":"x\\n[forgotten]"}'],
    ["Иванов", "письмо ИВАНОВУ", "письмо [forgotten]У"],
    ["Große Straße", "GROSSE\n STRASSE 5", "[forgotten] 5"],
    ["Zoë", "Zoe\u0308 and Zoe", "[forgotten] and Zoe"],
    ["田中", "私は田中です", "私は[forgotten]です"],
    ["My code in 2026 is 8264.", "In 2026 you said 8264", "In 2026 you said [forgotten]"],
    ["a.b+c@x.io", "a.b+c@x.io axb+c@x.io", "[forgotten] axb+c@x.io"],
    ["forgot", "I forgot [forgotten]", "I [forgotten] [forgotten]"],
  ])("takes %s out of %j", (wording, text, expected) => {
    expect(redactorOf([wording]).redact(text)).toBe(expected);
  });

  test("leaves no wording behind, and its words find that text even as JSON", () => {
    const wordings = anyText(12).map((text) => `q${text}7`);
    fc.assert(
      fc.property(wordings, anyText(20), anyText(20), (wording, before, after) => {
        const { redact, words } = redactorOf([wording]);
        const text = `${before} ${wording.normalize("NFC")} ${after}`;
        expect(redact(text)).not.toContain(wording.normalize("NFC"));
        expect(redact(redact(text))).toBe(redact(text));
        expect(words.some((word) => foldCase(JSON.stringify(text)).includes(word))).toBe(true);
      }),
    );
  });
});

test("a query's terms are its phrase, its words, and pairs of characters where words have no spaces", () => {
  expect(termsOf("A Locker-code")).toEqual(["a locker-code", "locker", "code"]);
  expect(termsOf("東京の天気 iPhone用")).toEqual([
    "東京の天気 iphone用",
    "東京",
    "京の",
    "の天",
    "天気",
    "iphone",
    "用",
  ]);
});

test("sections and notes fit their budget, and short sections stay whole", () => {
  fc.assert(
    fc.property(fc.array(anyText(1500), { maxLength: 6 }), fc.integer({ min: 1000, max: 9000 }), (texts, bytes) => {
      const [short, ...rest] = fitSections(["short", ...texts], bytes);
      expect(short).toBe("short");
      expect(Buffer.byteLength(short + rest.join(""))).toBeLessThanOrEqual(bytes);
      expect(rest.every((text) => text.isWellFormed())).toBe(true);
      const notes = fitNotes(
        texts.map((text) => ({ text })),
        bytes,
      );
      expect(Buffer.byteLength(notes.map(({ text }) => text).join(""))).toBeLessThanOrEqual(bytes);
      expect(notes.length > 0).toBe(texts.length > 0);
    }),
    { numRuns: 30 },
  );
});

describe("a skill's frontmatter", () => {
  test.each([
    "---\nname: tea\ndescription: Use when: it's time\n---\nBody",
    "---\r\ndescription: 'Use when: it''s time'\r\nname: \"tea\"\r\n---\r\n",
    "\n---\nname: tea\ndescription: >-\n  Use when:\n\n  it's time\nmetadata:\n  name: other\n---",
  ])("is read from %j", (text) => {
    expect(parseSkill("p", text)).toEqual({ name: "tea", description: "Use when: it's time", path: "p" });
  });

  test.each(["# No frontmatter", "---\nname: tea\n---\ndescription: late", "---\nname:\ndescription: x\n---"])(
    "is incomplete in %j",
    (text) => expect(parseSkill("p", text)).toBeUndefined(),
  );

  test("is complete in every built-in skill", () => {
    for (const [path, text] of BUILT_IN_SKILLS) expect(`skills/${parseSkill(path, text).name}.md`).toBe(path);
  });
});

test("persona files and all under skills/ count as steering the agent", () => {
  const paths = [
    "SOUL.md",
    "IDENTITY.md",
    "skills/a.md",
    "skills/a/run.sh",
    "docs/SOUL.md",
    "skillset.md",
    "MEMORY.md",
  ];
  expect(paths.filter(isPersonaOrSkill)).toEqual(paths.slice(0, 4));
});
