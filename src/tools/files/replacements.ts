import { ToolError } from "../tool.ts";

export interface Replacement {
  oldText: string;
  newText: string;
}

interface Span {
  start: number;
  end: number;
}

type Fold = (text: string) => string;

const exactly: Fold = (text) => text.replaceAll("\r\n", "\n");

/** Without a pattern that looks ahead from every space, which is quadratic in a long run of them. */
const loosely: Fold = (text) =>
  text
    .normalize("NFKC")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[^\S\n]+/g, (run, at: number, all: string) => ((all[at + run.length] ?? "\n") === "\n" ? "" : run));

function countOf(needle: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) count++;
  return count;
}

/** Folding keeps every line break, so a place in folded text is found again by its line, and then within the line. */
function unfold(original: string, folded: string, fold: Fold, offset: number): number {
  let [foldedStart, start] = [0, 0];
  for (let at = folded.indexOf("\n"); at >= 0 && at < offset; at = folded.indexOf("\n", at + 1)) {
    foldedStart = at + 1;
    start = original.indexOf("\n", start) + 1;
  }
  const column = offset - foldedStart;
  if (fold === exactly || column === 0) return start + column;
  const end = original.indexOf("\n", start);
  const line = original.slice(start, end < 0 ? undefined : end);
  // The longest start of the line that folds to no more than the column. The dot keeps its spaces from being dropped.
  let [low, high] = [0, line.length];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const whole = /[\ud800-\udbff]/.test(line.charAt(middle - 1)) ? middle + 1 : middle;
    if (fold(`${line.slice(0, whole)}.`).length - 1 <= column) low = middle;
    else high = middle - 1;
  }
  return start + low;
}

/** Replaces each `oldText`, all matched against the original. Whatever is not matched stays exactly as it was. */
export function applyReplacements(original: string, replacements: Replacement[]): string {
  const [exact, loose] = [exactly(original), loosely(original)];

  function locate(oldText: string, name: string): Span {
    const [exactOld, looseOld] = [exactly(oldText), loosely(oldText)];
    const looseCount = looseOld.trim() ? countOf(looseOld, loose) : 0;
    const exactCount = countOf(exactOld, exact);
    const count = Math.max(looseCount, exactCount);
    if (count === 0) throw new ToolError(`${name}.oldText was not found. Read the file, and copy the text exactly.`);
    if (count > 1) throw new ToolError(`${name}.oldText matches ${count} places. Include more of the text around it.`);
    const [fold, folded, needle] = exactCount ? [exactly, exact, exactOld] : [loosely, loose, looseOld];
    const at = folded.indexOf(needle);
    return { start: unfold(original, folded, fold, at), end: unfold(original, folded, fold, at + needle.length) };
  }

  function lineEndingAt(offset: number): string {
    const next = original.indexOf("\n", offset);
    return original[(next < 0 ? original.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
  }

  const spans = replacements
    .map(({ oldText, newText }, index) => {
      const name = `edits[${index}]`;
      const needle = oldText.replace(/^\ufeff/, "");
      if (!needle) throw new ToolError(`${name}.oldText is empty.`);
      return { name, newText: exactly(newText.replace(/^\ufeff/, "")), ...locate(needle, name) };
    })
    .sort((a, b) => a.start - b.start);
  let edited = "";
  let position = 0;
  for (const [index, { name, start, end, newText }] of spans.entries()) {
    if (start < position) throw new ToolError(`${name} overlaps ${spans[index - 1]?.name}. Merge them into one.`);
    // Lines that the edit only quotes keep their own endings, which may differ from one another.
    const endings = original.slice(start, end).match(/\r?\n/g) ?? [];
    const fallback = lineEndingAt(end);
    let line = 0;
    edited += original.slice(position, start) + newText.replaceAll("\n", () => endings[line++] ?? fallback);
    position = end;
  }
  edited += original.slice(position);
  if (edited === original) throw new ToolError(`${spans.map(({ name }) => name).join(", ")} would change nothing.`);
  return edited;
}
