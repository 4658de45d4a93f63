import { and, asc, eq, gt, inArray, lt, lte, sql } from "drizzle-orm";
import { atomically, type Database, type Statement } from "./database.ts";
import { conversations, transcript } from "./schema/conversations.ts";
import { archives, type WorkspaceRow, workspaces } from "./schema/workspaces.ts";

export function addArchive(db: Database, archive: typeof archives.$inferInsert): Statement {
  return db.insert(archives).values(archive).onConflictDoNothing();
}

export function selectOpenArchives(db: Database, workspaceId: string) {
  return db
    .select({ expiresAt: archives.expiresAt })
    .from(archives)
    .where(and(eq(archives.workspaceId, workspaceId), gt(archives.expiresAt, Date.now())))
    .orderBy(asc(archives.expiresAt));
}

/** Counts a download, and returns the workspace if the link still allows one. */
export async function takeDownload(db: Database, id: string, most: number): Promise<WorkspaceRow | undefined> {
  const open = and(eq(archives.id, id), gt(archives.expiresAt, Date.now()), lt(archives.downloads, most));
  const [[workspace]] = await atomically(db, [
    db
      .select()
      .from(workspaces)
      .where(inArray(workspaces.id, db.select({ id: archives.workspaceId }).from(archives).where(open))),
    db.update(archives).set({ downloads: sql`downloads + 1` }).where(open),
  ]);
  return workspace;
}

export function selectExpiredArchives(db: Database) {
  return db.select().from(archives).where(lte(archives.expiresAt, Date.now())).limit(1000);
}

export function removeArchives(db: Database, ids: string[]): Statement {
  return db.delete(archives).where(sql`id IN (SELECT value FROM json_each(${JSON.stringify(ids)}))`);
}

/** Every transcript entry of a workspace, by conversation and in order, without its body. */
export function selectEntrySizes(db: Database, workspaceId: string) {
  return db
    .select({ id: transcript.id, key: conversations.key, size: sql<number>`length(CAST(body AS BLOB))`.as("size") })
    .from(conversations)
    .innerJoin(transcript, eq(transcript.conversationKey, conversations.key))
    .where(eq(conversations.workspaceId, workspaceId))
    .orderBy(asc(conversations.key), asc(transcript.id));
}

export function selectEntries(db: Database, ids: number[]) {
  return db
    .select({ key: transcript.conversationKey, body: transcript.body, createdAt: transcript.createdAt })
    .from(transcript)
    .where(sql`id IN (SELECT value FROM json_each(${JSON.stringify(ids)}))`)
    .orderBy(asc(transcript.conversationKey), asc(transcript.id));
}
