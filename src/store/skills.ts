import { and, asc, eq, gt, lt, type SQL, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { files } from "./schema/files.ts";

/** `skills/name.md` and `skills/name/SKILL.md`, without the files beside them or names that start with `_`. */
export function selectSkillFiles(db: Database, workspaceId: string | SQL, limit: number) {
  const isSkill = sql`(path GLOB 'skills/[^_]*.md' AND path NOT GLOB 'skills/*/*'
    OR path GLOB 'skills/[^_]*/SKILL.md' AND path NOT GLOB 'skills/*/*/*')`;
  return db
    .select({ path: files.path, blob: files.blob, size: files.size, updatedAt: files.updatedAt })
    .from(files)
    .where(and(eq(files.workspaceId, workspaceId), gt(files.path, "skills/"), lt(files.path, "skills0"), isSkill))
    .orderBy(asc(files.path))
    .limit(limit);
}
