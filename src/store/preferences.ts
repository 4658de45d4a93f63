import { and, count, eq, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { waitingIn } from "./inbox.ts";
import { isRunning } from "./lease.ts";
import { conversations, inbox, transcript, turns } from "./schema/conversations.ts";
import { questions } from "./schema/questions.ts";
import { type WorkspaceRow, workspaces } from "./schema/workspaces.ts";

export function setPreference(
  db: Database,
  workspaceId: string,
  preference: Partial<Pick<WorkspaceRow, "model" | "timeZone">>,
): Statement {
  return db.update(workspaces).set(preference).where(eq(workspaces.id, workspaceId));
}

/**
 * Empties a conversation's context and withdraws its lasting approvals. Stop its turn first:
 * one that is running now is taken to have begun since, and keeps its entries.
 */
export function startAfresh(db: Database, key: string): Statement[] {
  const running = sql`SELECT id FROM ${turns} WHERE conversation_key = ${key} AND ${isRunning}`;
  const last = sql`SELECT id FROM ${transcript} WHERE conversation_key = ${key}
    AND coalesce(turn_id, 0) NOT IN (${running}) ORDER BY id DESC LIMIT 1`;
  return [
    db
      .update(conversations)
      .set({ contextAfter: sql`coalesce((${last}), 0)` })
      .where(eq(conversations.key, key)),
    db.delete(questions).where(and(eq(questions.conversationKey, key), eq(questions.decision, "always"))),
  ];
}

export function countWaiting(db: Database, key: string) {
  return db.select({ count: count() }).from(inbox).where(waitingIn(key));
}
