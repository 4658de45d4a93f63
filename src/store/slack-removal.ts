import { and, eq, isNotNull } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { isRunning } from "./lease.ts";
import { inbox, turns } from "./schema/conversations.ts";
import { hooks, schedules } from "./schema/triggers.ts";

/** Pauses an account's schedules and revokes its webhooks, so that nothing starts work whose answer cannot be sent. */
export function endTriggers(db: Database, accountId: string, pausedBecause: string): Statement[] {
  return [
    db
      .update(schedules)
      .set({ alarmAt: null, pausedBecause })
      .where(and(eq(schedules.accountId, accountId), isNotNull(schedules.alarmAt))),
    db.delete(hooks).where(eq(hooks.accountId, accountId)),
  ];
}

/** Where an account has a turn running, and where it has a message waiting. */
export function selectBusyConversations(db: Database, accountId: string) {
  return [
    db
      .select({ key: turns.conversationKey })
      .from(turns)
      .where(and(isRunning, eq(turns.accountId, accountId))),
    db
      .select({ key: inbox.conversationKey })
      .from(inbox)
      .where(and(isNotNull(inbox.body), eq(inbox.accountId, accountId))),
  ] as const;
}
