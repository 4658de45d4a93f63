import { and, asc, desc, eq, inArray, lt, type SQL, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { valuesOf } from "./kept-blobs.ts";
import { keptBlobs } from "./schema/files.ts";
import { type NoteRow, notes } from "./schema/notes.ts";

// Literals, since SQLite uses a partial index only if it can see the value while it plans.
export const isFresh: SQL = sql`${notes.distilled} = 0`;
const isDistilled: SQL = sql`${notes.distilled} = 1`;

export const noteBytes: SQL = sql`length(CAST(${notes.text} AS BLOB))`;

export function addNote(db: Database, note: typeof notes.$inferInsert): Statement {
  return db.insert(notes).values(note).onConflictDoNothing();
}

/** A new row, so that the day's log gets a new version. */
export function replaceNote(db: Database, { id, ...note }: NoteRow, changes: Partial<NoteRow>): Statement[] {
  return [deleteNotes(db, [id]), addNote(db, { ...note, ...changes })];
}

export function deleteNotes(db: Database, ids: number[]): Statement {
  return db.delete(notes).where(inArray(notes.id, valuesOf(ids)));
}

/** Notes that `MEMORY.md` does not hold yet, from either end. */
export function selectFreshNotes(db: Database, workspaceId: string | SQL, first: "oldest" | "newest", limit: number) {
  return db
    .select({ id: notes.id, text: notes.text, day: notes.day, createdAt: notes.createdAt })
    .from(notes)
    .where(and(eq(notes.workspaceId, workspaceId), isFresh))
    .orderBy(first === "oldest" ? asc(notes.id) : desc(notes.id))
    .limit(limit);
}

export function selectNotesOn(db: Database, workspaceId: string, day: string) {
  return db
    .select()
    .from(notes)
    .where(and(eq(notes.workspaceId, workspaceId), eq(notes.day, day)))
    .orderBy(asc(notes.time), asc(notes.createdAt), asc(notes.id));
}

export interface NoteDay {
  day: string;
  count: number;
  bytes: number;
  lastId: number;
  updatedAt: number;
}

/** Each day that has notes, or only the day given. */
export async function findNoteDays(db: Database, workspaceId: string, day?: string): Promise<NoteDay[]> {
  return db
    .select({
      day: notes.day,
      count: sql<number>`count(*)`,
      bytes: sql<number>`sum(${noteBytes})`,
      lastId: sql<number>`max(${notes.id})`,
      updatedAt: sql<number>`max(${notes.createdAt})`,
    })
    .from(notes)
    .where(and(eq(notes.workspaceId, workspaceId), day ? eq(notes.day, day) : undefined))
    .groupBy(notes.day);
}

/** Makes a stashed copy of a day's log an earlier version of it, so that a change to its notes can be undone. */
export function keepAsVersion(db: Database, path: string, blob: string): Statement {
  return db.update(keptBlobs).set({ path }).where(eq(keptBlobs.blob, blob));
}

export function markDistilled(db: Database, ids: number[]): Statement {
  return db
    .update(notes)
    .set({ distilled: true })
    .where(inArray(notes.id, valuesOf(ids)));
}

export function expireNotes(db: Database, before: number, limit: number): Statement {
  const expired = db
    .select({ id: notes.id })
    .from(notes)
    .where(and(isDistilled, lt(notes.createdAt, before)))
    .limit(limit);
  return db.delete(notes).where(inArray(notes.id, expired));
}
