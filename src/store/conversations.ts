import { eq, type SQL, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { accounts } from "./schema/accounts.ts";
import { conversations } from "./schema/conversations.ts";
import { workspaces } from "./schema/workspaces.ts";

/** Whether the person owns the deployment. */
export function isOwner(personId: string | SQL): SQL {
  return sql`EXISTS (SELECT 1 FROM ${accounts} WHERE id = ${personId} AND role = 'owner' AND NOT blocked)`;
}

export function ensureWorkspace(
  db: Database,
  {
    workspaceId,
    accountId,
    personId,
    shared,
  }: Record<"workspaceId" | "accountId" | "personId", string> & { shared: boolean },
): Statement {
  return db
    .insert(workspaces)
    .values({ id: workspaceId, accountId, shared, ...(!shared && { personId, ofOwner: isOwner(personId) }) })
    .onConflictDoNothing();
}

/** Commit this after whatever may have made the person an owner, or ended that. */
export function syncOwnership(db: Database, personId: string | SQL): Statement {
  return db
    .update(workspaces)
    .set({ ofOwner: isOwner(personId) })
    .where(eq(workspaces.personId, personId));
}

export function ensureConversation(db: Database, conversation: typeof conversations.$inferInsert): Statement {
  return db.insert(conversations).values(conversation).onConflictDoNothing();
}

export function selectWorkspace(db: Database, id: string) {
  return db.select().from(workspaces).where(eq(workspaces.id, id));
}

export function selectConversation(db: Database, key: string) {
  return db.select().from(conversations).where(eq(conversations.key, key));
}

/** A subquery, so that a workspace's rows load in the same round trip as its conversation. */
export function workspaceIdOf(key: string): SQL {
  return sql`(SELECT workspace_id FROM conversations WHERE key = ${key})`;
}

export function selectWorkspaceOf(db: Database, key: string) {
  return db
    .select()
    .from(workspaces)
    .where(eq(workspaces.id, workspaceIdOf(key)));
}
