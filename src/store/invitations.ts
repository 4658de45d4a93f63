import { and, eq, type SQL, sql } from "drizzle-orm";
import { grantRole, isBlocked, type Person } from "./accounts.ts";
import { syncOwnership } from "./conversations.ts";
import { type Database, type Statement, writeThenRead } from "./database.ts";
import { accounts, type Invitation, invitations } from "./schema/accounts.ts";

function isOpen(id: string): SQL {
  return sql`id = ${id} AND used_by IS NULL AND NOT revoked AND expires_at > ${Date.now()}`;
}

export function addInvitation(db: Database, invitation: typeof invitations.$inferInsert): Statement {
  return db.insert(invitations).values(invitation).onConflictDoNothing();
}

export function selectOpenInvitation(db: Database, id: string) {
  return db.select().from(invitations).where(isOpen(id));
}

/** Uses the invitation if it is open. Returns it if this person has used it, now or before. */
export async function takeInvitation(db: Database, id: string, person: Person): Promise<Invitation | undefined> {
  const { accountId, personId } = person;
  const isUsable = sql`${isOpen(id)} AND NOT ${isBlocked(person)}`;
  const offers = (what: SQL): SQL => sql`EXISTS (SELECT 1 FROM ${invitations} WHERE ${isUsable} AND ${what})`;
  const [[used]] = await writeThenRead(
    db,
    [
      grantRole(db, accountId, "member", offers(sql`true`)),
      grantRole(db, personId, "owner", offers(sql`role = 'owner'`)),
      syncOwnership(db, personId),
      db
        .update(invitations)
        .set({ revoked: true })
        .where(sql`claim AND used_by IS NULL AND id <> ${id} AND ${offers(sql`claim`)}`),
      db.update(invitations).set({ accountId, usedBy: personId }).where(isUsable),
    ],
    [
      db
        .select()
        .from(invitations)
        .where(and(eq(invitations.id, id), eq(invitations.usedBy, personId), eq(invitations.revoked, false))),
    ],
  );
  return used;
}

/** Closes an invitation, and takes back the role that it gave, leaving an ended trial. Returns it if it exists. */
export async function revokeInvitation(db: Database, id: string): Promise<Invitation | undefined> {
  const holder = sql`(SELECT iif(role = 'owner', used_by, account_id) FROM ${invitations} WHERE id = ${id} AND NOT revoked)`;
  const gave = sql`(SELECT role FROM ${invitations} WHERE id = ${id})`;
  const [[revoked]] = await writeThenRead(
    db,
    [
      db
        .update(accounts)
        .set({ role: "trial", granted: false, trialEndsAt: Date.now() })
        .where(and(eq(accounts.id, holder), eq(accounts.role, gave))),
      syncOwnership(db, holder),
    ],
    [db.update(invitations).set({ revoked: true }).where(eq(invitations.id, id)).returning()],
  );
  return revoked;
}
