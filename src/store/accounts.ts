import { and, eq, inArray, lte, ne, type SQL, sql } from "drizzle-orm";
import { type Database, rowOf, type Statement } from "./database.ts";
import { type Account, accounts, type Role } from "./schema/accounts.ts";

/** Whose account it is. In Slack the person is one of many in the account. */
export interface Person {
  accountId: string;
  personId: string;
}

export type Profile = Partial<Pick<Account, "name" | "address">>;

export function selectAccount(db: Database, id: string) {
  return db.select().from(accounts).where(eq(accounts.id, id));
}

/** The person's account, and their own row if they have another. */
export function selectAccountsOf(db: Database, { accountId, personId }: Person) {
  return db
    .select()
    .from(accounts)
    .where(inArray(accounts.id, [accountId, personId]));
}

export function selectOwners(db: Database) {
  return db
    .select()
    .from(accounts)
    .where(and(eq(accounts.role, "owner"), eq(accounts.blocked, false)));
}

export function isBlocked({ accountId, personId }: Person): SQL {
  return sql`EXISTS (SELECT 1 FROM ${accounts} WHERE id IN (${accountId}, ${personId}) AND blocked)`;
}

/** Conditions on a row of `accounts`. */
export const isExpired = (): SQL => sql`(role = 'trial' AND trial_ends_at <= ${Date.now()})`;
export const isBarred = (): SQL => sql`(blocked OR ${isExpired()})`;

export function countTrials(): SQL<number> {
  return sql`(SELECT count(*) FROM ${accounts} WHERE role = 'trial' AND trial_ends_at > ${Date.now()} AND NOT blocked)`;
}

export const NO_EXPIRY = { expiryStep: null, expiryDueAt: null };

/** Follows the operator's settings, unless the account's role was granted. */
export function enrolListed(db: Database, id: string, role: Role): Statement {
  return db
    .insert(accounts)
    .values({ id, role })
    .onConflictDoUpdate({
      target: accounts.id,
      set: { role, ...NO_EXPIRY },
      setWhere: and(eq(accounts.granted, false), ne(accounts.role, role)),
    });
}

/** Starts a trial if there is room. An account gets one trial ever, and one with a granted role gets none. */
export function enrolTrial(db: Database, id: string, trial: { endsAt: number; maxUsers: number }): Statement {
  const { endsAt, maxUsers } = trial;
  const dates = { trialEndsAt: endsAt, expiryDueAt: endsAt, createdAt: Date.now() };
  // The CASE spares a known sender the count.
  const mayStart = sql`CASE WHEN EXISTS (SELECT 1 FROM ${accounts} WHERE id = ${id} AND (granted OR trial_ends_at IS NOT NULL))
    THEN true ELSE ${countTrials()} < ${maxUsers} END`;
  return db
    .insert(accounts)
    .select(sql`SELECT ${rowOf(accounts, { id, role: "trial", ...dates, expiryStep: "announce" })} WHERE ${mayStart}`)
    .onConflictDoUpdate({
      target: accounts.id,
      set: { role: "trial", trialEndsAt: sql`coalesce(trial_ends_at, ${endsAt})` },
      setWhere: and(eq(accounts.granted, false), ne(accounts.role, "trial")),
    });
}

/** Gives a role that no setting takes away, provided that `condition` holds. An owner stays one. */
export function grantRole(db: Database, id: string, role: Exclude<Role, "trial">, condition: SQL): Statement {
  return db
    .insert(accounts)
    .select(sql`SELECT ${rowOf(accounts, { id, role, granted: 1, createdAt: Date.now() })} WHERE ${condition}`)
    .onConflictDoUpdate({
      target: accounts.id,
      set: { role, granted: true, ...NO_EXPIRY },
      setWhere: ne(accounts.role, "owner"),
    });
}

/** Writes only while the account lacks an address, or when a private one can replace a group's. */
export function noteProfile(db: Database, id: string, profile: Profile): Statement {
  const isBetter = sql`(address IS NULL OR address ->> 'shared' AND NOT ${Number(profile.address?.shared ?? true)})`;
  return db
    .update(accounts)
    .set(profile)
    .where(and(eq(accounts.id, id), isBetter));
}

export function updateAccount(db: Database, id: string, changes: Partial<Account>): Statement {
  return db.update(accounts).set(changes).where(eq(accounts.id, id));
}

export function hasExpired({ role, trialEndsAt }: Account): boolean {
  return role === "trial" && trialEndsAt !== null && trialEndsAt <= Date.now();
}

export function selectExpiriesDue(db: Database) {
  return db.select({ id: accounts.id }).from(accounts).where(lte(accounts.expiryDueAt, Date.now())).limit(200);
}

/** Does nothing if the owner has promoted the account or moved its end since it was read. */
export function advanceExpiry(db: Database, { id, expiryDueAt }: Account, changes: Partial<Account>): Statement {
  return db
    .update(accounts)
    .set(changes)
    .where(and(eq(accounts.id, id), eq(accounts.expiryDueAt, expiryDueAt ?? -1)));
}

/** The row stays, so that erasing one's data starts no new trial. */
export const ANONYMOUS = { name: null, address: null };
