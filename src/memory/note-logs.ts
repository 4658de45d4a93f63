import type { Database } from "../store/database.ts";
import { deleteNotes, findNoteDays, keepAsVersion, type NoteDay, replaceNote, selectNotesOn } from "../store/notes.ts";
import { countErasure } from "../store/redaction.ts";
import type { NoteRow } from "../store/schema/notes.ts";
import { decodeText } from "../workspace/content/text.ts";
import type { FileInfo, Workspace } from "../workspace/workspace.ts";
import { logSize, parseLogEdit, renderLog } from "./daily-log.ts";
import type { Layer, VirtualFile } from "./overlay.ts";
import { dayOfLog, logPath, NOTES_DIRECTORY } from "./paths.ts";

/** Each day's notes, as `memory/YYYY-MM-DD.md`. */
export function noteLogs(db: Database, workspaceId: string, workspace: Workspace): Layer {
  function logOf(noteDay: NoteDay, stored: FileInfo | undefined): VirtualFile {
    const { day, count, lastId, updatedAt } = noteDay;
    // A note that is saved from now on belongs to the next version, so no change can lose it.
    const loadNotes = async (): Promise<NoteRow[]> =>
      (await selectNotesOn(db, workspaceId, day)).filter(({ id }) => id <= lastId);
    const render = async (notes: NoteRow[]): Promise<string> =>
      renderLog(day, stored && decodeText(await workspace.read(stored)), notes);
    return {
      path: logPath(day),
      version: `${count}-${lastId}-${stored?.blob.slice(-12) ?? ""}`,
      size: logSize(noteDay, stored?.size),
      updatedAt: Math.max(updatedAt, stored?.updatedAt ?? 0),
      read: async () => render(await loadNotes()),
      async change(content, isBlind) {
        const log = typeof content === "string" ? content : content ? decodeText(content) : "";
        const notes = await loadNotes();
        const edit = parseLogEdit(day, log, notes);
        if (isBlind && content !== null) edit.changed = edit.changed.filter(({ text }) => text);
        if (edit.changed.length === 0) return { content: edit.stored, along: [] };
        const before = await workspace.stash(Buffer.from(await render(notes)));
        const along = [
          keepAsVersion(db, logPath(day), before.blob),
          // A distillation that is under way has read the old wording.
          countErasure(db, workspaceId),
          ...edit.changed.flatMap(({ note, text }) =>
            text ? replaceNote(db, note, { text, distilled: false }) : [deleteNotes(db, [note.id])],
          ),
        ];
        // With no note left to show it, a log that was written must be stored to exist at all.
        const removed = edit.changed.filter(({ text }) => !text);
        return { content: removed.length === notes.length ? content : edit.stored, along };
      },
    };
  }

  return {
    directory: NOTES_DIRECTORY,
    covers: (path) => dayOfLog(path) !== undefined,
    async find(stored, path) {
      const [days, files] = await Promise.all([findNoteDays(db, workspaceId, path && dayOfLog(path)), stored]);
      const byPath = new Map(files.map((file) => [file.path, file]));
      return days.map((day) => logOf(day, byPath.get(logPath(day.day))));
    },
  };
}
