import { type SQL, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { accounts, ledger, usage } from "./schema/accounts.ts";

export const EVERYONE = "all";
export const TRIALS = "trials";

export type Unit = "messages" | "micros" | "executions";

/** A ceiling on one column of `usage`, summed for `scope` from the day `since`. */
export interface Limit {
  name: string;
  unit: Unit;
  scope: string;
  since: string;
  /** Null where the role has no such limit. */
  forTrials: number | null;
  forOthers: number | null;
}

/** How an account stands against one limit. */
export interface Gauge {
  name: string;
  allowed: number;
  used: number;
  /** Reserved by work that is still going on. */
  held: number;
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The first day of the month. */
export function monthOf(time: number): string {
  return `${dayOf(time).slice(0, 8)}01`;
}

/**
 * A subquery with a row for each limit that applies to the account: a `Gauge`, its `unit` and its `rank`.
 * Every decision about a limit reads this, in the same transaction as what it permits.
 */
export function gaugesOf(accountId: string, limits: Limit[]): SQL {
  const reserved = (when: SQL): SQL => sql`iif(value ->> 'unit' = 'micros', (SELECT total(micros) FROM ${ledger}
    WHERE held_until ${when} AND +day >= value ->> 'since'
    AND value ->> 'scope' IN (account_id, ${EVERYONE}, iif(trial, ${TRIALS}, ''))), 0)`;
  const now = Date.now();
  return sql`(SELECT * FROM (SELECT key AS rank, value ->> 'name' AS name, value ->> 'unit' AS unit,
      coalesce(iif(value ->> 'scope' = account.id,
          CASE value ->> 'unit' WHEN 'micros' THEN daily_micros WHEN 'messages' THEN daily_messages END, NULL),
        value ->> iif(role = 'trial', 'forTrials', 'forOthers')) AS allowed,
      (SELECT total(CASE value ->> 'unit' WHEN 'micros' THEN micros WHEN 'messages' THEN messages ELSE executions END)
        FROM ${usage} WHERE scope = value ->> 'scope' AND day >= value ->> 'since') + ${reserved(sql`<= ${now}`)} AS used,
      ${reserved(sql`> ${now}`)} AS held
    FROM ${accounts} AS account, json_each(${JSON.stringify(limits)}) WHERE account.id = ${accountId})
    WHERE allowed IS NOT NULL)`;
}

export function selectGauges(db: Database, accountId: string, limits: Limit[]) {
  return db
    .select({
      name: sql<string>`name`,
      allowed: sql<number>`allowed`,
      used: sql<number>`used`,
      held: sql<number>`held`,
    })
    .from(gaugesOf(accountId, limits))
    .orderBy(sql`rank`);
}

/** Adds to the totals of accounts and of the scopes above them. `rows` has `account_id`, `trial`, `day` and each unit. */
export function addUsage(db: Database, rows: SQL, whole: typeof EVERYONE | null = EVERYONE): Statement {
  return db
    .insert(usage)
    .select(
      sql`SELECT value, day, messages, micros, executions, NULL, NULL
          FROM (${rows}), json_each(json_array(account_id, ${whole}, iif(trial, ${TRIALS}, NULL))) WHERE value IS NOT NULL`,
    )
    .onConflictDoUpdate({
      target: [usage.scope, usage.day],
      set: {
        messages: sql`messages + excluded.messages`,
        micros: sql`micros + excluded.micros`,
        executions: sql`executions + excluded.executions`,
      },
    });
}

interface Counts {
  accountId?: string;
  messages?: number | SQL;
  executions: number;
}

function rowIf({ accountId, messages = 0, executions }: Counts, condition: SQL): SQL {
  const id = accountId ?? null;
  return sql`SELECT ${id} AS account_id, (SELECT role = 'trial' FROM ${accounts} WHERE id = ${id}) AS trial,
    ${dayOf(Date.now())} AS day, ${messages} AS messages, 0 AS micros, ${executions} AS executions WHERE ${condition}`;
}

/** Counts what costs no money, against an account or else against the deployment alone. */
export function countUsage(db: Database, counts: Counts, condition: SQL = sql`true`): Statement {
  return addUsage(db, rowIf(counts, condition));
}

/** Counts against an account, while its limits allow, what the deployment's total will count when it runs. */
export function attributeExecutions(db: Database, accountId: string, executions: number, limits: Limit[]): Statement {
  const hasRoom = sql`NOT EXISTS (SELECT 1 FROM ${gaugesOf(accountId, limits)} WHERE used >= allowed)`;
  return addUsage(db, rowIf({ accountId, executions }, hasRoom), null);
}

function isToday(scope: string): SQL {
  return sql`scope = ${scope} AND day = ${dayOf(Date.now())}`;
}

/** Notes that a limit ended a turn, unless that was a sub-agent's, whose parent may yet go on. */
export function markStopped(db: Database, accountId: string, turnId: number, { name, allowed }: Gauge): Statement {
  return db
    .insert(usage)
    .select(
      sql`SELECT ${accountId}, ${dayOf(Date.now())}, 0, 0, 0, ${name}, ${allowed} FROM turns
          JOIN conversations ON key = conversation_key WHERE turns.id = ${turnId} AND parent_call IS NULL`,
    )
    .onConflictDoUpdate({ target: [usage.scope, usage.day], set: { stoppedBy: name, stoppedAt: allowed } });
}

/** For when a conversation starts afresh: a shorter request may fit what a long one did not. */
export function clearStopped(db: Database, accountId: string): Statement {
  return db.update(usage).set({ stoppedBy: null, stoppedAt: null }).where(isToday(accountId));
}

/** A condition on a row of `gaugesOf`: what it has left proved too little for a turn today. */
export function hasStopped(accountId: string): SQL {
  return sql`EXISTS (SELECT 1 FROM ${usage} WHERE ${isToday(accountId)} AND stopped_by = name AND stopped_at >= allowed)`;
}

export function selectStoppedBy(db: Database, accountId: string) {
  return db.select({ name: usage.stoppedBy }).from(usage).where(isToday(accountId));
}
