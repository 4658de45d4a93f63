import { and, eq, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { hooks } from "./schema/triggers.ts";

export function addHook(db: Database, hook: typeof hooks.$inferInsert) {
  return db.insert(hooks).values(hook).returning();
}

export function selectHooks(db: Database, workspaceId: string) {
  return db.select().from(hooks).where(eq(hooks.workspaceId, workspaceId)).orderBy(hooks.id);
}

export function selectHookByToken(db: Database, tokenHash: string) {
  return db.select().from(hooks).where(eq(hooks.tokenHash, tokenHash));
}

export function deleteHook(db: Database, workspaceId: string, id: number) {
  return db
    .delete(hooks)
    .where(and(eq(hooks.id, id), eq(hooks.workspaceId, workspaceId)))
    .returning({ id: hooks.id });
}

/** Counts a delivery and returns the hour's total. */
export function countDelivery(db: Database, id: number, hourStart: number) {
  return db
    .update(hooks)
    .set({ hourStart, deliveries: sql`iif(hour_start = ${hourStart}, deliveries + 1, 1)` })
    .where(eq(hooks.id, id))
    .returning({ deliveries: hooks.deliveries });
}
