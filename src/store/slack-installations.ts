import { and, eq, lte, type SQL } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { type Installation, slackInstallations as installations } from "./schema/slack.ts";

export type SealedTokens = Pick<Installation, "sealedToken" | "sealedRefreshToken" | "expiresAt">;

export function selectInstallation(db: Database, teamId: string) {
  return db.select().from(installations).where(eq(installations.teamId, teamId));
}

export function saveInstallation(db: Database, given: Omit<Installation, "refreshingUntil" | "createdAt">): Statement {
  // Installing over the top must not hand a colleague the installer's rights.
  const { installerId, ...row } = { ...given, refreshingUntil: 0, createdAt: Date.now() };
  return db
    .insert(installations)
    .values({ ...row, installerId })
    .onConflictDoUpdate({ target: installations.teamId, set: row });
}

export function deleteInstallation(db: Database, teamId: string): Statement {
  return db.delete(installations).where(eq(installations.teamId, teamId));
}

/** False once a refresh, a reinstall or an uninstall has replaced what was read. */
function isUnchanged({ teamId, sealedToken }: Installation): SQL | undefined {
  return and(eq(installations.teamId, teamId), eq(installations.sealedToken, sealedToken));
}

/** Returns a row to the one caller who may refresh these tokens. */
export function claimRefresh(db: Database, read: Installation, forMs: number) {
  const now = Date.now();
  return db
    .update(installations)
    .set({ refreshingUntil: now + forMs })
    .where(and(isUnchanged(read), lte(installations.refreshingUntil, now)))
    .returning({ teamId: installations.teamId });
}

export function endRefresh(db: Database, read: Installation, tokens?: SealedTokens): Statement {
  return db
    .update(installations)
    .set({ ...tokens, refreshingUntil: 0 })
    .where(isUnchanged(read));
}
