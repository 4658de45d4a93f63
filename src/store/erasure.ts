import { and, eq, lte, type SQL, sql } from "drizzle-orm";
import { isBarred } from "./accounts.ts";
import type { Database, Statement } from "./database.ts";
import { isUnsent } from "./outbox.ts";
import { accounts } from "./schema/accounts.ts";
import { conversations, inbox, turns } from "./schema/conversations.ts";
import { files } from "./schema/files.ts";
import { outbox } from "./schema/outbox.ts";
import { sandboxes } from "./schema/sandboxes.ts";
import { hooks, schedules } from "./schema/triggers.ts";
import { erasedWorkspaces, workspaces } from "./schema/workspaces.ts";

export function selectWorkspaceIdsOf(db: Database, accountId: string) {
  return db.select({ id: workspaces.id }).from(workspaces).where(eq(workspaces.accountId, accountId));
}

function listOf(ids: string[]): SQL {
  return sql`(SELECT value FROM json_each(${JSON.stringify(ids)}))`;
}

/** Those of the workspaces that have had a sandbox. */
export function selectWithSandbox(db: Database, ids: string[]) {
  return db
    .selectDistinct({ id: sandboxes.workspaceId })
    .from(sandboxes)
    .where(sql`workspace_id IN ${listOf(ids)}`);
}

/** Everything cascades from a workspace but replies on their way out. A running turn loses its row, which fences it. */
export function removeWorkspaces(db: Database, ids: string[]): Statement[] {
  const listed = listOf(ids);
  const erasedAt = Date.now();
  return [
    db
      .delete(outbox)
      .where(
        sql`${isUnsent} AND conversation_key IN (SELECT key FROM ${conversations} WHERE workspace_id IN ${listed})`,
      ),
    db.delete(workspaces).where(sql`id IN ${listed}`),
    db
      .insert(erasedWorkspaces)
      .select(sql`SELECT value, ${erasedAt} FROM ${listed} WHERE true`)
      .onConflictDoUpdate({ target: erasedWorkspaces.id, set: { erasedAt } }),
  ];
}

/** The schedules and webhooks that an account, or one of its people, made in any workspace. */
export function removeTriggersOf(db: Database, accountId: string, askerId?: string): Statement[] {
  return [schedules, hooks].map((table) =>
    db.delete(table).where(and(eq(table.accountId, accountId), askerId ? eq(table.askerId, askerId) : undefined)),
  );
}

export function selectErasedBefore(db: Database, time: number) {
  return db
    .select({ id: erasedWorkspaces.id })
    .from(erasedWorkspaces)
    .where(lte(erasedWorkspaces.erasedAt, time))
    .limit(200);
}

/** `inUse`: the workspace has been made anew, and may have stored something since. */
export function selectErased(db: Database, id: string) {
  const inConversations = sql`conversation_key IN (SELECT key FROM ${conversations} WHERE workspace_id = ${id})`;
  const inUse = sql`EXISTS (SELECT 1 FROM ${files} WHERE workspace_id = ${id}) OR EXISTS (SELECT 1 FROM ${turns} WHERE ${inConversations})
    OR EXISTS (SELECT 1 FROM ${inbox} WHERE ${inConversations} AND body IS NOT NULL)`;
  return db
    .select({ erasedAt: erasedWorkspaces.erasedAt, inUse: inUse.mapWith(Boolean).as("in_use") })
    .from(erasedWorkspaces)
    .where(eq(erasedWorkspaces.id, id));
}

export function forgetErased(db: Database, id: string, erasedAt: number): Statement {
  return db.delete(erasedWorkspaces).where(and(eq(erasedWorkspaces.id, id), eq(erasedWorkspaces.erasedAt, erasedAt)));
}

/** Passes each of an account's groups to another account that has used it and still may, where there is one. */
export function handOverGroups(db: Database, accountId: string): Statement {
  const heir: SQL = sql`(SELECT accounts.id FROM ${conversations} CROSS JOIN ${turns} ON conversation_key = key
    CROSS JOIN ${accounts} ON accounts.id = turns.account_id
    WHERE workspace_id = workspaces.id AND accounts.id <> ${accountId} AND (NOT ${isBarred()} OR expiry_due_at IS NOT NULL))`;
  return db
    .update(workspaces)
    .set({ accountId: sql`coalesce(${heir}, account_id)` })
    .where(and(eq(workspaces.accountId, accountId), eq(workspaces.shared, true)));
}
