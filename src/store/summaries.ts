import { and, eq, sql } from "drizzle-orm";
import { atomically, type Database } from "./database.ts";
import type { SummaryBody } from "./entries.ts";
import { type Conversation, conversations, transcript } from "./schema/conversations.ts";
import type { WorkspaceRow } from "./schema/workspaces.ts";

/**
 * Lets a summary stand in for the entries up to `through`. It holds no lease, so it stores nothing,
 * and returns false, if the context has moved or something was erased since the two rows were read.
 */
export async function storeSummary(
  db: Database,
  { conversation, workspace }: { conversation: Conversation; workspace: WorkspaceRow },
  through: number,
  body: SummaryBody,
): Promise<boolean> {
  const unchanged = and(
    eq(conversations.key, conversation.key),
    eq(conversations.contextAfter, conversation.contextAfter),
    eq(conversations.createdAt, conversation.createdAt),
    sql`(SELECT erasures FROM workspaces WHERE id = ${workspace.id}) = ${workspace.erasures}`,
  );
  const [, moved] = await atomically(db, [
    db
      .insert(transcript)
      .select(
        sql`SELECT NULL, key, NULL, ${`summary-${through}`}, ${JSON.stringify(body)}, ${Date.now()} FROM ${conversations} WHERE ${unchanged}`,
      ),
    db.update(conversations).set({ contextAfter: through }).where(unchanged).returning({ key: conversations.key }),
  ]);
  return moved.length > 0;
}
