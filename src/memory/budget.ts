import { cutMiddle } from "../text.ts";

/** Sizes here are bytes, which follow tokens far better than characters do once text is not English. */

function fitText(text: string, bytes: number): string {
  let fitted = text;
  for (let each = bytes / 2; Buffer.byteLength(fitted) > bytes && each >= 1; each *= 0.9) {
    fitted = cutMiddle(text, Math.floor(each));
  }
  return fitted;
}

/** Short sections stay whole, and the long ones share what is left equally. */
export function fitSections(sections: string[], bytes: number): string[] {
  const sizes = sections.map((section) => Buffer.byteLength(section)).sort((a, b) => a - b);
  let left = bytes;
  for (const [index, size] of sizes.entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return sections.map((section) => fitText(section, share));
    left -= size;
  }
  return sections;
}

/** What a note's date and label add to it. */
const LABEL_BYTES = 30;

/** The leading notes that fit, and always the first. */
export function takeNotes<Note extends { text: string }>(notes: Note[], bytes: number): Note[] {
  let used = 0;
  return notes.filter(({ text }, index) => {
    used += LABEL_BYTES + Buffer.byteLength(text);
    return index === 0 || used <= bytes;
  });
}

export function fitNotes<Note extends { text: string }>(notes: Note[], bytes: number): Note[] {
  return takeNotes(notes, bytes).map((note) => ({ ...note, text: fitText(note.text, bytes) }));
}
