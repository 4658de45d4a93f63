import { and, asc, eq, gte, inArray, lt, type SQL, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { valuesOf } from "./kept-blobs.ts";
import { files } from "./schema/files.ts";

const infoColumns = { path: files.path, blob: files.blob, size: files.size, updatedAt: files.updatedAt };

export function selectFiles(db: Database, workspaceId: string | SQL, paths: string[]) {
  return db
    .select(infoColumns)
    .from(files)
    .where(and(eq(files.workspaceId, workspaceId), inArray(files.path, valuesOf(paths))));
}

/** A range, since D1 allows only 50 bytes in a LIKE pattern. */
function selectUnder(db: Database, workspaceId: string | SQL, directory: string, kind: SQL) {
  const below = directory ? and(gte(files.path, `${directory}/`), lt(files.path, `${directory}0`)) : undefined;
  return db
    .select(infoColumns)
    .from(files)
    .where(and(eq(files.workspaceId, workspaceId), below, kind))
    .orderBy(asc(files.path));
}

/** Every file below a directory, at any depth. */
export function selectFilesUnder(db: Database, workspaceId: string | SQL, directory: string) {
  return selectUnder(db, workspaceId, directory, sql`+blob <> ''`);
}

/** The rows that keep a directory, and those below it, in being while they are empty. */
export function selectDirectoriesUnder(db: Database, workspaceId: string, directory: string) {
  return selectUnder(db, workspaceId, directory, sql`+blob = ''`);
}
