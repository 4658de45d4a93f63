import { and, desc, eq, isNotNull, isNull, or, sql } from "drizzle-orm";
import type { CallRef, Route } from "../events.ts";
import { ensureConversation } from "./conversations.ts";
import { atomically, type Database } from "./database.ts";
import type { UserBody } from "./entries.ts";
import { isNewMessage } from "./gate.ts";
import { addToInbox } from "./inbox.ts";
import { isRunning } from "./lease.ts";
import { type Conversation, conversations, inbox, turns } from "./schema/conversations.ts";
import { copyContext } from "./transcript.ts";
import { countUsage } from "./usage.ts";

export interface Task {
  key: string;
  body: UserBody;
  parent: Pick<Conversation, "key" | "workspaceId">;
  /** The call that waits for the result. Without one the result goes to the user. */
  parentCall?: CallRef;
  accountId: string;
  route: Route;
  model?: string;
  /** Starts the task from the parent's context, as it stood before this call was made. */
  forkAt?: CallRef;
}

export function taskKey(parentKey: string, suffix: string): string {
  return `sub-${parentKey}-${suffix}`;
}

/** A task is a conversation of its own with one message waiting, so it runs and recovers like any other. */
export async function createTask(db: Database, task: Task): Promise<void> {
  const { key, parent, parentCall, model, accountId, route } = task;
  await atomically(db, [
    ensureConversation(db, { key, workspaceId: parent.workspaceId, parentKey: parent.key, parentCall, model }),
    ...(task.forkAt ? [copyContext(db, parent.key, key, task.forkAt)] : []),
    countUsage(db, { accountId, executions: 1 }, isNewMessage(`task:${key}`)),
    addToInbox(db, {
      dedupeKey: `task:${key}`,
      conversationKey: key,
      accountId,
      route,
      body: task.body,
    }),
  ]);
}

/** What a task takes over from its parent, as of the parent's latest turn. */
export async function findTaskParent(
  db: Database,
  key: string,
): Promise<Pick<Task, "parent" | "accountId" | "route"> | undefined> {
  const [found] = await db
    .select({ parent: conversations, accountId: turns.accountId, route: turns.route })
    .from(turns)
    .innerJoin(conversations, eq(conversations.key, turns.conversationKey))
    .where(eq(turns.conversationKey, key))
    .orderBy(desc(turns.id))
    .limit(1);
  return found;
}

/** A conversation's unfinished background tasks, each numbered by its one message. */
export function selectBackgroundTasks(db: Database, parentKey: string) {
  const text = sql<string>`coalesce(${inbox.body}, (SELECT body FROM transcript WHERE conversation_key = ${conversations.key} AND slot = 'user-' || ${inbox.id})) ->> 'text'`;
  const hasTurn = sql`EXISTS (SELECT 1 FROM ${turns} WHERE ${turns.conversationKey} = ${conversations.key} AND ${isRunning})`;
  return db
    .select({ id: inbox.id, key: conversations.key, text: text.as("text") })
    .from(conversations)
    .innerJoin(inbox, eq(inbox.conversationKey, conversations.key))
    .where(
      and(eq(conversations.parentKey, parentKey), isNull(conversations.parentCall), or(isNotNull(inbox.body), hasTurn)),
    );
}
