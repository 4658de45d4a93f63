import { and, asc, desc, eq, gt, gte, lt, or, type SQL, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { accounts, invitations, ledger, usage } from "./schema/accounts.ts";
import { transcript, turns } from "./schema/conversations.ts";
import { outbox } from "./schema/outbox.ts";
import { dayOf, monthOf } from "./usage.ts";

/** What the operator sees. No query here reads what a person or a model wrote. */

function selectAccountsWhere(db: Database, which: SQL) {
  const total = (column: SQL, since: string): SQL<number> =>
    sql`(SELECT total(${column}) FROM ${usage} WHERE scope = accounts.id AND day >= ${since})`;
  const [today, month] = [dayOf(Date.now()), monthOf(Date.now())];
  return db
    .select({
      account: accounts,
      messagesToday: total(sql`messages`, today).as("messages_today"),
      microsToday: total(sql`micros`, today).as("micros_today"),
      microsThisMonth: total(sql`micros`, month).as("micros_this_month"),
    })
    .from(accounts)
    .where(which);
}

export function selectAccountUse(db: Database, id: string) {
  return selectAccountsWhere(db, eq(accounts.id, id));
}

export type AccountUse = Awaited<ReturnType<typeof selectAccountUse>>[number];

export function selectAccountsAfter(db: Database, after: string, limit: number) {
  return selectAccountsWhere(db, gt(accounts.id, after)).orderBy(asc(accounts.id)).limit(limit);
}

export function selectInvitations(db: Database, before: number, limit: number) {
  return db
    .select()
    .from(invitations)
    .where(lt(invitations.createdAt, before))
    .orderBy(desc(invitations.createdAt))
    .limit(limit);
}

export function selectUsageSince(db: Database, scope: string, time: number) {
  return db
    .select()
    .from(usage)
    .where(and(eq(usage.scope, scope), gte(usage.day, dayOf(time))));
}

/** Sub-agents' turns are left out: they are part of another turn's time, or nobody waits for them. */
export function selectTurnsByDay(db: Database, since: number, accountId?: string) {
  const timed = sql`SELECT date(turns.created_at / 1000, 'unixepoch') AS day, status, ended_at - turns.created_at AS ms
    FROM ${turns} CROSS JOIN conversations ON key = conversation_key
    WHERE ${and(gte(turns.createdAt, since), accountId ? eq(turns.accountId, accountId) : undefined)} AND +parent_key IS NULL`;
  const percentile = (share: number): SQL<number | null> =>
    sql`min(ms) FILTER (WHERE status = 'answered' AND place >= ${share})`;
  return db
    .select({
      day: sql<string>`day`,
      turns: sql<number>`count(*)`.as("turns"),
      failedTurns: sql<number>`count(*) FILTER (WHERE status = 'failed')`.as("failed"),
      medianMs: percentile(0.5).as("median"),
      p95Ms: percentile(0.95).as("p95"),
    })
    .from(sql`(SELECT *, cume_dist() OVER (PARTITION BY day, status ORDER BY ms) AS place FROM (${timed}))`)
    .groupBy(sql`day`);
}

function selectTurnsWhere(db: Database, which: SQL | undefined) {
  const { id, accountId, status, failures, error, createdAt, endedAt } = turns;
  return db
    .select({
      ...{ id, accountId, status, failures, error, createdAt, endedAt },
      runId: turns.holder,
      channel: sql<string>`route ->> 'channel'`.as("channel"),
      micros: sql<number>`(SELECT total(micros) FROM ${ledger} WHERE turn_id = turns.id AND held_until IS NULL)`.as(
        "micros",
      ),
    })
    .from(turns)
    .where(which);
}

export function selectTurn(db: Database, id: number) {
  return selectTurnsWhere(db, eq(turns.id, id));
}

export type TurnOverview = Awaited<ReturnType<typeof selectTurn>>[number];

export function selectTurnsBefore(db: Database, before: number, limit: number) {
  return selectTurnsWhere(db, lt(turns.id, before)).orderBy(desc(turns.id)).limit(limit);
}

export function selectFailedTurns(db: Database, since: number, limit: number) {
  return selectTurnsWhere(db, and(gte(turns.createdAt, since), or(eq(turns.status, "failed"), gt(turns.failures, 0))))
    .orderBy(desc(turns.createdAt))
    .limit(limit);
}

export function selectDeadReplies(db: Database, since: number, limit: number) {
  const { id, attempts, error, createdAt } = outbox;
  return db
    .select({ id, attempts, error, createdAt, channel: sql<string>`route ->> 'channel'`.as("channel") })
    .from(outbox)
    .where(and(sql`status <> 'unsent'`, eq(outbox.status, "dead"), gte(createdAt, since)))
    .orderBy(desc(createdAt))
    .limit(limit);
}

export function selectSpendOf(db: Database, turnId: number) {
  return db.select().from(ledger).where(eq(ledger.turnId, turnId));
}

/** A turn's tool calls by name. Where a result does not say how long it took, it counts from the response that asked. */
export function selectToolCallsOf(db: Database, turnId: number) {
  const calls = sql`SELECT conversation_key, body ->> 'iteration' AS iteration, created_at AS asked_at,
      substr(value ->> 'name', 1, 64) AS name, row_number() OVER (PARTITION BY transcript.id ORDER BY key) - 1 AS position
    FROM ${transcript}, json_each(body, '$.content')
    WHERE conversation_key = (SELECT conversation_key FROM ${turns} WHERE id = ${turnId})
      AND slot > ${`assistant-${turnId}-`} AND slot < ${`assistant-${turnId}.`} AND value ->> 'type' = 'toolCall'`;
  const ms = sql<number | null>`coalesce(body ->> 'ms', created_at - asked_at)`;
  return db
    .select({
      name: sql<string>`name`,
      startedAt: sql<number>`coalesce(created_at - ${ms}, asked_at)`.as("started_at"),
      ms: ms.as("ms"),
      failed: sql`body ->> 'isError' IS TRUE`.mapWith(Boolean).as("failed"),
    })
    .from(
      sql`(${calls}) AS calls LEFT JOIN ${transcript} ON transcript.conversation_key = calls.conversation_key
          AND slot = ${`result-${turnId}-`} || iteration || '-' || position`,
    );
}
