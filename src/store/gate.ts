import { type SQL, sql } from "drizzle-orm";
import { isBlocked, isExpired, type Person } from "./accounts.ts";
import { type Database, isGuardFailure, type Statement } from "./database.ts";
import { waitingIn } from "./inbox.ts";
import { accounts, rates } from "./schema/accounts.ts";
import { inbox } from "./schema/conversations.ts";
import { gaugesOf, hasStopped, type Limit } from "./usage.ts";

/** Runs inside the batch that it protects, and gives the name of its objection or NULL. */
export type Check = SQL<string | null>;

export function isNewMessage(dedupeKey: string): SQL {
  return sql`NOT EXISTS (SELECT 1 FROM ${inbox} WHERE dedupe_key = ${dedupeKey})`;
}

/** An album arrives as a message for each file, but its sender wrote only one. */
export function opensAlbum(key: string, group: string): SQL {
  return sql`NOT EXISTS (SELECT 1 FROM ${inbox} WHERE ${waitingIn(key)} AND attachments ->> '$[0].group' = ${group})`;
}

/** Who is admitted besides those with a granted role. */
const ALSO_ADMITTED = { all: sql`true`, trials: sql`role = 'trial'`, none: sql`false` };

export function checkAdmitted(person: Person, besides: keyof typeof ALSO_ADMITTED): Check {
  const admitted = sql`(granted OR ${ALSO_ADMITTED[besides]})`;
  return sql`CASE WHEN ${isBlocked(person)} THEN 'blocked'
    WHEN NOT EXISTS (SELECT 1 FROM ${accounts} WHERE id = ${person.accountId} AND ${admitted}) THEN 'stranger' END`;
}

export function checkKnown(accountId: string): Check {
  return sql`iif(EXISTS (SELECT 1 FROM ${accounts} WHERE id = ${accountId}), NULL, 'stranger')`;
}

export function checkUnexpired(accountId: string): Check {
  return sql`(SELECT 'expired' FROM ${accounts} WHERE id = ${accountId} AND ${isExpired()})`;
}

export function checkLimits(accountId: string, limits: Limit[]): Check {
  return sql`(SELECT name FROM ${gaugesOf(accountId, limits)} WHERE used >= allowed OR ${hasStopped(accountId)} ORDER BY rank)`;
}

export function checkRate(sender: string, minute: number, most: number): Check {
  return sql`(SELECT 'rate' FROM ${rates} WHERE sender = ${sender} AND minute >= ${minute} AND count >= ${most})`;
}

export function countRate(db: Database, sender: string, minute: number, condition: SQL): Statement {
  return db
    .insert(rates)
    .select(sql`SELECT ${sender}, ${minute}, 1 WHERE ${condition}`)
    .onConflictDoUpdate({
      target: rates.sender,
      set: { minute: sql`max(minute, ${minute})`, count: sql`iif(minute >= ${minute}, count + 1, 1)` },
    });
}

/** The first objection. A redelivery meets none: it was let in once, and its turn may still need waking. */
export function firstObjection(dedupeKey: string, checks: Check[]): Check {
  return sql`iif(${isNewMessage(dedupeKey)}, coalesce(${sql.join(checks, sql`, `)}, NULL), NULL)`;
}

/** Aborts its batch if there is an objection. */
export function guardGate(db: Database, objection: Check): Statement {
  return db.insert(rates).select(sql`SELECT '', NULL, 0 WHERE ${objection} IS NOT NULL`);
}

export const isGateShut = (error: unknown): boolean => isGuardFailure(error, "rates.minute");

export function selectObjection(db: Database, objection: Check) {
  return db.select({ objection: objection.as("objection") }).from(sql`(SELECT 1)`);
}
