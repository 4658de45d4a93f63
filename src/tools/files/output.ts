/** The cap on what a tool shows to the model. */

export const MAX_LINES = 2000;
export const MAX_BYTES = 51_200;

/** The leading lines that fit the cap. */
export function capLines(lines: string[], maxLines = MAX_LINES): string[] {
  let bytes = -1;
  const firstOver = lines.findIndex((line, index) => {
    bytes += Buffer.byteLength(line) + 1;
    return index >= maxLines || bytes > MAX_BYTES;
  });
  return firstOver < 0 ? lines : lines.slice(0, firstOver);
}

export interface Tail {
  text: string;
  /** Says what is shown, such as "Showing lines 9-2008 of 2008". Absent if all of it is. */
  cut?: string;
}

/** The end of a command's output: the whole lines that fit the cap, or the end of an oversized last line. */
export function capTail(output: string): Tail {
  const whole = output.endsWith("\n") ? output.slice(0, -1) : output;
  const candidates = whole.slice(-MAX_BYTES - 1).split("\n");
  const shown = capLines(candidates.toReversed()).toReversed();
  const text = shown.join("\n");
  if (text.length === whole.length) return { text };
  let total = 1;
  for (let at = whole.indexOf("\n"); at >= 0; at = whole.indexOf("\n", at + 1)) total++;
  if (shown.length > 0) return { text, cut: `Showing lines ${total - shown.length + 1}-${total} of ${total}` };
  const bytes = Buffer.from(candidates.at(-1) ?? "").subarray(-MAX_BYTES);
  return { text: bytes.toString().replace(/^\ufffd+/, ""), cut: `Showing the end of line ${total}` };
}

/** Text, followed by each notice that applies, in brackets. */
export function withNotices(text: string, ...notices: (string | false | undefined)[]): string {
  const brackets = notices.filter(Boolean).map((notice) => `[${notice}]`);
  return [text, brackets.join("\n")].filter(Boolean).join("\n\n");
}

/** Rows of `ls`, `find` or `grep`, cut to the cap's bytes. `limit` is given if it held back further results. */
export function capRows(rows: string[], limit: number | undefined, ...notices: (string | false | undefined)[]): string {
  const shown = capLines(rows, Number.POSITIVE_INFINITY);
  const cut =
    shown.length < rows.length
      ? `Cut at ${MAX_BYTES} bytes. Ask for something narrower.`
      : limit !== undefined && `The limit of ${limit} was reached. Use limit=${limit * 2} for more.`;
  return withNotices(shown.join("\n"), cut, ...notices);
}
