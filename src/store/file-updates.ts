import { and, eq, inArray, type SQL, sql } from "drizzle-orm";
import { type Database, isGuardFailure, type Statement } from "./database.ts";
import { type BlobRef, isHeld, valuesOf } from "./kept-blobs.ts";
import { accounts } from "./schema/accounts.ts";
import { files } from "./schema/files.ts";
import { workspaces } from "./schema/workspaces.ts";

/** Each statement here takes its rows as one JSON parameter, so a commit of any size is one short batch. */

export interface FileUpdate {
  path: string;
  /** The new version, or null to delete the file. */
  to: BlobRef | null;
  /** The blob that must be current, or null if the file must not exist. Undefined accepts any. */
  expect?: string | null;
}

export interface Quota {
  bytes: SQL;
  count: SQL;
}

export interface Commit {
  workspaceId: string;
  /** A deleted workspace's id comes back with its person, and a late commit must not land in the new one. */
  createdAt?: number;
  updates: FileUpdate[];
  /** The directories that the new versions lie in. */
  parents: string[];
  quota: Quota;
}

/** What stands in a commit's way. The subject is a path, or the limit that would be passed. */
export interface Obstacle {
  kind: "changed" | "is-directory" | "is-file" | "bytes" | "count";
  subject: string | number;
}

/** One of two numbers, by whether the workspace belongs to a trial account. */
export function byRole(workspaceId: string, trial: number, others: number): SQL {
  return sql`(SELECT iif(role = 'trial', ${trial}, ${others}) FROM ${accounts}
    WHERE id = (SELECT account_id FROM ${workspaces} WHERE id = ${workspaceId}))`;
}

function rowsOf(updates: FileUpdate[]): SQL {
  const rows = updates.map(({ path, to, expect }) => [path, to?.blob, to?.size, expect === undefined ? 0 : expect]);
  return sql`SELECT value->>0 AS path, value->>1 AS blob, value->>2 AS size, value->>3 AS expected
    FROM json_each(${JSON.stringify(rows)})`;
}

/** A workspace that is over its quota can still shrink. */
function obstaclesTo({ workspaceId, createdAt, updates, parents, quota }: Commit): SQL {
  const isSame = and(eq(workspaces.id, workspaceId), createdAt ? eq(workspaces.createdAt, createdAt) : undefined);
  return sql`(WITH
    given AS MATERIALIZED (${rowsOf(updates)}),
    change AS MATERIALIZED (
      SELECT given.*, files.blob AS old_blob, files.size AS old_size
      FROM given LEFT JOIN ${files} ON files.workspace_id = ${workspaceId} AND files.path = given.path),
    growth AS (SELECT total(size) - total(old_size) AS bytes, count(blob) - count(old_blob) AS count FROM change),
    used AS MATERIALIZED (SELECT total(size) AS bytes, count(*) AS count FROM ${files} WHERE workspace_id = ${workspaceId}),
    quota AS (SELECT ${quota.bytes} AS bytes, ${quota.count} AS count)
    SELECT 'changed' AS kind, path AS subject FROM change
      WHERE (expected IS NOT 0 AND expected IS NOT old_blob) OR (blob <> '' AND NOT ${isHeld(sql`change.blob`)})
        OR NOT EXISTS (SELECT 1 FROM ${workspaces} WHERE ${isSame})
    UNION ALL SELECT 'is-directory', path FROM change WHERE blob <> '' AND EXISTS (
      SELECT 1 FROM ${files} WHERE workspace_id = ${workspaceId}
        AND files.path >= change.path || '/' AND files.path < change.path || '0'
        AND files.path NOT IN (SELECT path FROM given))
    UNION ALL SELECT 'is-file', path FROM ${files}
      WHERE workspace_id = ${workspaceId} AND path IN ${valuesOf(parents)} AND path NOT IN (SELECT path FROM given)
    UNION ALL SELECT 'bytes', quota.bytes FROM growth, used, quota
      WHERE growth.bytes > 0 AND used.bytes + growth.bytes > quota.bytes
    UNION ALL SELECT 'count', quota.count FROM growth, used, quota
      WHERE growth.count > 0 AND used.count + growth.count > quota.count
    LIMIT 1)`;
}

export function selectObstacle(db: Database, commit: Commit) {
  return db
    .select({ kind: sql<Obstacle["kind"]>`kind`.as("kind"), subject: sql<Obstacle["subject"]>`subject`.as("subject") })
    .from(obstaclesTo(commit));
}

/** Aborts its batch if anything stands in the commit's way. */
export function guardCommit(db: Database, commit: Commit): Statement {
  return db.insert(files).select(sql`SELECT '', '', NULL, 0, 0 FROM ${obstaclesTo(commit)}`);
}

export function isObstructed(error: unknown): boolean {
  return isGuardFailure(error, "files.blob");
}

export function applyUpdates(db: Database, { workspaceId, updates }: Commit, now: number): Statement[] {
  const paths = valuesOf(updates.map(({ path }) => path));
  const written = rowsOf(updates.filter(({ to }) => to));
  return [
    db.delete(files).where(and(eq(files.workspaceId, workspaceId), inArray(files.path, paths))),
    db.insert(files).select(sql`SELECT ${workspaceId}, path, blob, size, ${now} FROM (${written})`),
  ];
}
