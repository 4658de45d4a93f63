import { and, desc, eq, gt, gte, inArray, isNull, lt, lte, or, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { type FileInfo, files, keptBlobs } from "./schema/files.ts";

export type BlobRef = Pick<FileInfo, "blob" | "size">;

/** Any number of values as a subquery, in one of D1's hundred parameters. */
export function valuesOf(values: unknown[]): SQL {
  return sql`(SELECT value FROM json_each(${JSON.stringify(values)}))`;
}

/** Whether anything still needs a blob. Once this is false it stays false, since only a held blob can get a name. */
export function isHeld(blob: SQLWrapper): SQL {
  return sql`(EXISTS (SELECT 1 FROM ${files} WHERE blob = ${blob})
    OR EXISTS (SELECT 1 FROM ${keptBlobs} WHERE blob = ${blob} AND +expires_at > ${Date.now()}))`;
}

export function holdBlobs(db: Database, workspaceId: string, blobs: BlobRef[], forMs: number): Statement {
  const now = Date.now();
  return db.insert(keptBlobs).select(
    sql`SELECT NULL, ${workspaceId}, NULL, value->>0, value->>1, ${now}, ${now + forMs}
      FROM json_each(${JSON.stringify(blobs.map(({ blob, size }) => [blob, size]))})`,
  );
}

/** Keeps what is now at these paths, unless its blob is one of `except`. */
export function keepVersions(
  db: Database,
  workspaceId: string,
  { paths, except, forMs }: { paths: string[]; except: string[]; forMs: number },
): Statement {
  const now = Date.now();
  return db.insert(keptBlobs).select(
    sql`SELECT NULL, workspace_id, path, blob, size, ${now}, ${now + forMs} FROM ${files}
      WHERE workspace_id = ${workspaceId} AND path IN ${valuesOf(paths)} AND blob <> '' AND blob NOT IN ${valuesOf(except)}`,
  );
}

/** Brings forward the expiry of the oldest blobs, as far as a workspace keeps more than `most`. */
export function trimKept(
  db: Database,
  workspaceId: string,
  most: { bytes: SQL; count: SQL },
  until: number,
): Statement {
  const surplus = sql`(SELECT id FROM (
      SELECT id, sum(size) OVER newer AS bytes, count(*) OVER newer AS count FROM ${keptBlobs}
      WHERE workspace_id = ${workspaceId} AND +expires_at > ${until} WINDOW newer AS (ORDER BY id DESC)
    ) WHERE bytes > ${most.bytes} OR count > ${most.count})`;
  return db.update(keptBlobs).set({ expiresAt: until }).where(inArray(keptBlobs.id, surplus));
}

/** The earlier versions of a file, or of every file below a directory, newest first. */
export function selectVersions(db: Database, workspaceId: string, path: string) {
  const { id, blob, size, createdAt: updatedAt } = keptBlobs;
  const isWithin = path
    ? and(
        gte(keptBlobs.path, path),
        lt(keptBlobs.path, `${path}0`),
        or(eq(keptBlobs.path, path), gt(keptBlobs.path, `${path}/`)),
      )
    : gt(keptBlobs.path, "");
  return db
    .select({ id, path: sql<string>`${keptBlobs.path}`.as("path"), blob, size, updatedAt })
    .from(keptBlobs)
    .where(and(eq(keptBlobs.workspaceId, workspaceId), isWithin, sql`+expires_at > ${Date.now()}`))
    .orderBy(desc(id));
}

export function expireBlobs(db: Database, blobs: string[]): Statement {
  return db
    .update(keptBlobs)
    .set({ expiresAt: 0 })
    .where(inArray(keptBlobs.blob, valuesOf(blobs)));
}

function isNameless(blobs: string[]): SQL | undefined {
  return and(inArray(keptBlobs.blob, valuesOf(blobs)), isNull(keptBlobs.path));
}

/** Gives up on uploads, so that no commit can name them any more. */
export function expireUploads(db: Database, blobs: string[]): Statement {
  return db.update(keptBlobs).set({ expiresAt: 0 }).where(isNameless(blobs));
}

export function deleteUploadHolds(db: Database, blobs: string[]): Statement {
  return db.delete(keptBlobs).where(isNameless(blobs));
}

export function selectUnheld(db: Database, blobs: string[]) {
  return db
    .select({ blob: sql<string>`given.value`.as("blob") })
    .from(sql`json_each(${JSON.stringify(blobs)}) AS given`)
    .where(sql`NOT ${isHeld(sql`given.value`)}`);
}

export function selectExpired(db: Database, limit: number) {
  return db.select({ blob: keptBlobs.blob }).from(keptBlobs).where(lte(keptBlobs.expiresAt, Date.now())).limit(limit);
}

export function deleteExpired(db: Database, blobs: string[], asOf: number): Statement {
  return db.delete(keptBlobs).where(and(inArray(keptBlobs.blob, valuesOf(blobs)), sql`+expires_at <= ${asOf}`));
}
