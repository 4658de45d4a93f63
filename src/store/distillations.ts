import { and, eq, lte, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { isFresh, noteBytes } from "./notes.ts";
import { distillations, notes } from "./schema/notes.ts";

export interface DueRule {
  /** Fresh notes are due once they hold more than this, or once the last success is older than `everyMs`. */
  bytes: number;
  everyMs: number;
  limit: number;
}

/** Starts from the fresh notes, so a workspace without any costs nothing. The longest waiting come first. */
export function selectDueWorkspaces(db: Database, { bytes, everyMs, limit }: DueRule) {
  const now = Date.now();
  return db
    .select({ id: notes.workspaceId })
    .from(notes)
    .leftJoin(distillations, eq(distillations.workspaceId, notes.workspaceId))
    .where(and(isFresh, sql`coalesce(${distillations.notBefore}, 0) <= ${now}`))
    .groupBy(notes.workspaceId)
    .having(sql`sum(${noteBytes}) > ${bytes} OR coalesce(${distillations.succeededAt}, 0) < ${now - everyMs}`)
    .orderBy(sql`coalesce(${distillations.notBefore}, 0)`)
    .limit(limit);
}

/** Returns a row unless another run has the workspace, or the workspace is gone. */
export function claimDistillation(db: Database, workspaceId: string, forMs: number) {
  const now = Date.now();
  return db
    .insert(distillations)
    .select(sql`SELECT id, 0, ${now + forMs}, 1 FROM workspaces WHERE id = ${workspaceId}`)
    .onConflictDoUpdate({
      target: distillations.workspaceId,
      set: { notBefore: now + forMs, attempts: sql`${distillations.attempts} + 1` },
      setWhere: lte(distillations.notBefore, now),
    })
    .returning({ attempts: distillations.attempts });
}

export function finishDistillation(db: Database, workspaceId: string): Statement {
  return db
    .update(distillations)
    .set({ succeededAt: Date.now(), notBefore: 0, attempts: 0 })
    .where(eq(distillations.workspaceId, workspaceId));
}

export function postponeDistillation(db: Database, workspaceId: string, until: number): Statement {
  return db.update(distillations).set({ notBefore: until }).where(eq(distillations.workspaceId, workspaceId));
}
