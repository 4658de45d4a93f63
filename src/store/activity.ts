import { and, desc, eq, inArray, sql } from "drizzle-orm";
import { atomically, type Database } from "./database.ts";
import { selectHooks } from "./hooks.ts";
import { selectSchedules } from "./schedules.ts";
import { conversations, turns } from "./schema/conversations.ts";

const RECENT_TURNS = 30;

export async function readActivity(db: Database, workspaceId: string) {
  const newest = db
    .select({ id: turns.id })
    .from(conversations)
    .crossJoin(turns)
    .where(and(eq(conversations.workspaceId, workspaceId), eq(turns.conversationKey, conversations.key)))
    .orderBy(desc(turns.id))
    .limit(RECENT_TURNS);
  const recent = db
    .select({
      at: turns.createdAt,
      status: turns.status,
      trigger: turns.trigger,
      failures: turns.failures,
      parentKey: sql<string | null>`(SELECT parent_key FROM conversations WHERE key = turns.conversation_key)`.as(
        "parent",
      ),
      delivery: sql<string | null>`(SELECT status FROM outbox WHERE dedupe_key = 'turn-' || turns.id || '-end#0')`.as(
        "delivery",
      ),
      notice: sql<string | null>`(SELECT body ->> 'text' FROM transcript
        WHERE conversation_key = turns.conversation_key AND slot = 'notice-turn-' || turns.id)`.as("notice"),
      micros: sql<number>`(SELECT total(micros) FROM ledger WHERE turn_id = turns.id)`.as("spent"),
    })
    .from(turns)
    .where(inArray(turns.id, newest))
    .orderBy(desc(turns.id));
  const [latest, schedules, hooks] = await atomically(db, [
    recent,
    selectSchedules(db, workspaceId),
    selectHooks(db, workspaceId),
  ]);
  return { turns: latest, schedules, hooks };
}
