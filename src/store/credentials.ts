import { and, desc, eq, gt, isNull, lte, ne, notInArray, or, type SQL } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { type Credential, credentials } from "./schema/credentials.ts";

type Kind = Credential["kind"];

const isCurrent = (): SQL | undefined => or(isNull(credentials.expiresAt), gt(credentials.expiresAt, Date.now()));

export function addCredential(db: Database, credential: typeof credentials.$inferInsert): Statement {
  return db.insert(credentials).values(credential);
}

/** Deletes all but the newest `count` of a kind. */
export function keepNewestCredentials(db: Database, workspaceId: string, kind: Kind, count: number): Statement {
  const isOfKind = and(eq(credentials.workspaceId, workspaceId), eq(credentials.kind, kind));
  const newest = db
    .select({ id: credentials.id })
    .from(credentials)
    .where(isOfKind)
    .orderBy(desc(credentials.createdAt))
    .limit(count);
  return db.delete(credentials).where(and(isOfKind, notInArray(credentials.id, newest)));
}

export function selectCredential(db: Database, id: string, kind: Kind) {
  return db
    .select()
    .from(credentials)
    .where(and(eq(credentials.id, id), eq(credentials.kind, kind), isCurrent()));
}

/** Sessions and tokens, newest first. */
export function selectCredentialsOf(db: Database, workspaceId: string) {
  return db
    .select()
    .from(credentials)
    .where(and(eq(credentials.workspaceId, workspaceId), ne(credentials.kind, "link"), isCurrent()))
    .orderBy(desc(credentials.createdAt));
}

/** Of two who use a link at once, only one gets it back. */
export function takeLink(db: Database, id: string) {
  return db
    .delete(credentials)
    .where(and(eq(credentials.id, id), eq(credentials.kind, "link"), isCurrent()))
    .returning();
}

export function extendCredential(db: Database, id: string, expiresAt: number): Statement {
  return db.update(credentials).set({ expiresAt }).where(eq(credentials.id, id));
}

export function deleteCredential(db: Database, workspaceId: string, id: string) {
  return db
    .delete(credentials)
    .where(and(eq(credentials.id, id), eq(credentials.workspaceId, workspaceId)))
    .returning({ id: credentials.id });
}

export function deleteExpiredCredentials(db: Database): Statement {
  return db.delete(credentials).where(lte(credentials.expiresAt, Date.now()));
}
