import { and, asc, desc, eq, gt, lt, sql } from "drizzle-orm";
import { type Database, rowOf, type Statement } from "./database.ts";
import type { AsideBody, EntryBody, OutgoingFile } from "./entries.ts";
import { conversations, transcript } from "./schema/conversations.ts";

/** What a client that shows the transcript reads and writes. */

const TITLE_CHARS = 80;

export interface TimelinePage {
  before?: number;
  after?: number;
  limit: number;
}

/** Oldest first if `after` is given, else newest first. Tool results are cut to `resultChars` before they travel. */
export function selectTimeline(db: Database, key: string, { before, after, limit }: TimelinePage, resultChars: number) {
  const body = sql`iif(body ->> 'kind' = 'result', json_set(body, '$.text', substr(body ->> 'text', 1, ${resultChars})), body)`;
  return db
    .select({
      id: transcript.id,
      turnId: transcript.turnId,
      createdAt: transcript.createdAt,
      body: body.mapWith((json: string) => JSON.parse(json) as EntryBody).as("shown"),
    })
    .from(transcript)
    .where(
      and(
        eq(transcript.conversationKey, key),
        before === undefined ? undefined : lt(transcript.id, before),
        after === undefined ? undefined : gt(transcript.id, after),
        sql`body ->> 'kind' IN ('user', 'assistant', 'result', 'notice', 'aside')`,
        sql`body ->> 'trigger' IS NULL AND body ->> 'silent' IS NULL`,
      ),
    )
    .orderBy(after === undefined ? desc(transcript.id) : asc(transcript.id))
    .limit(limit);
}

export function selectEntry(db: Database, key: string, id: number) {
  return db
    .select({ body: transcript.body })
    .from(transcript)
    .where(and(eq(transcript.id, id), eq(transcript.conversationKey, key)));
}

/** The conversations whose keys begin with `folder` and a slash, the latest first, each titled by its first message. */
export function selectConversationsIn(db: Database, folder: string, limit: number) {
  const isOwn = sql`conversation_key = conversations.key`;
  const title = sql<string | null>`substr(coalesce(
    (SELECT body ->> 'text' FROM transcript WHERE ${isOwn} AND body ->> 'sender' IS NOT NULL ORDER BY id LIMIT 1),
    (SELECT body ->> 'text' FROM inbox WHERE ${isOwn} AND body IS NOT NULL AND body ->> 'sender' IS NOT NULL ORDER BY id LIMIT 1)), 1, ${TITLE_CHARS})`;
  const at = sql<number>`coalesce((SELECT created_at FROM transcript WHERE ${isOwn} ORDER BY id DESC LIMIT 1), conversations.created_at)`;
  return db
    .select({ key: conversations.key, title: title.as("title"), at: at.as("at") })
    .from(conversations)
    .where(and(gt(conversations.key, `${folder}/`), lt(conversations.key, `${folder}0`)))
    .orderBy(sql`at DESC`)
    .limit(limit);
}

/** Does nothing if the conversation is gone, or if the same turn has shown this file already. */
export function appendFile(db: Database, key: string, file: OutgoingFile): Statement {
  const body = JSON.stringify({ kind: "aside", text: file.caption ?? file.name, file } satisfies AsideBody);
  const slot = sql`${`file-${file.blob}-`} || coalesce((SELECT max(id) FROM turns WHERE conversation_key = ${key}), 0)`;
  const row = rowOf(transcript, { conversationKey: key, slot, body, createdAt: Date.now() });
  return db
    .insert(transcript)
    .select(sql`SELECT ${row} FROM ${conversations} WHERE key = ${key}`)
    .onConflictDoNothing();
}
