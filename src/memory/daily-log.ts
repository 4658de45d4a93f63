import type { NoteDay } from "../store/notes.ts";
import type { NoteRow } from "../store/schema/notes.ts";

/** A day's log is the stored file at its path, or else a title, followed by that day's notes. */

export const MAX_NOTE_CHARS = 4000;

type LogNote = Pick<NoteRow, "time" | "text">;

const titleOf = (day: string): string => `# ${day}\n`;
const entryOf = ({ time, text }: LogNote): string => `\n### ${time}\n${text}\n`;

export function renderLog(day: string, stored: string | undefined, notes: LogNote[]): string {
  return (stored ?? titleOf(day)) + notes.map(entryOf).join("");
}

export function logSize({ day, count, bytes }: NoteDay, storedSize: number | undefined): number {
  return (storedSize ?? titleOf(day).length) + bytes + count * entryOf({ time: "00:00:00", text: "" }).length;
}

export interface LogEdit<Note> {
  /** What is no note, for the stored file. Null if that is only the title. */
  stored: string | null;
  /** The notes that differ, each with its new text, or with none if it was taken out. */
  changed: { note: Note; text?: string }[];
}

/** Reads a log that someone rewrote, and works out what became of each of its notes. */
export function parseLogEdit<Note extends LogNote>(day: string, log: string, notes: Note[]): LogEdit<Note> {
  let rest = log;
  const cut = (index: number, { length }: string): void => {
    rest = rest.slice(0, index) + rest.slice(index + length);
  };
  // Notes can share a second, and can hold what looks like a heading, so those that are unchanged go first.
  const differing = notes.toReversed().filter((note) => {
    const entry = entryOf(note);
    const index = rest.lastIndexOf(entry);
    const isWhole = index >= 0 && /^(?:\n### \d\d:|$)/.test(rest.slice(index + entry.length));
    if (isWhole) cut(index, entry);
    return !isWhole;
  });
  const changed = differing.flatMap((note) => {
    const pattern = `(?:\\r?\\n|^)### ${note.time}\\r?\\n(.*?)(?=\\r?\\n### \\d\\d:\\d\\d:\\d\\d\\r?\\n|$)`;
    const entry = [...rest.matchAll(new RegExp(pattern, "gs"))].at(-1);
    const text = entry?.[1]?.replaceAll("\r\n", "\n").trim() ?? "";
    // What has outgrown a note stays in the stored file.
    if (!entry || text.length > MAX_NOTE_CHARS) return [{ note }];
    cut(entry.index, entry[0]);
    return text === note.text ? [] : [{ note, text: text || undefined }];
  });
  return { stored: ["", titleOf(day).trim()].includes(rest.trim()) ? null : rest, changed };
}
