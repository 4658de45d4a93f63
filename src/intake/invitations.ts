import { DAY_MS } from "../ledger/limits.ts";
import type { Services } from "../services.ts";
import { type Person, selectOwners } from "../store/accounts.ts";
import { atomically } from "../store/database.ts";
import { addInvitation, selectOpenInvitation, takeInvitation } from "../store/invitations.ts";
import type { Invitation } from "../store/schema/accounts.ts";
import { digestOf, newToken } from "../tokens.ts";

const TOKEN = /^inv[0-9a-f]{40}$/;

/** An owner's claim is a key to everything, so it does not lie around for long. */
const LIFETIME_MS: Record<Invitation["role"], number> = { owner: DAY_MS, member: 7 * DAY_MS };

export const isInvitationToken = (text: string): boolean => TOKEN.test(text);

interface Terms extends Pick<Invitation, "role"> {
  note?: string;
  claim?: boolean;
  lifetimeMs?: number;
}

/** The token is returned this once. */
export async function createInvitation(
  { db }: Services,
  { lifetimeMs, ...terms }: Terms,
): Promise<{ id: string; token: string; expiresAt: number }> {
  const token = `inv${newToken()}`;
  const invitation = { id: digestOf(token), expiresAt: Date.now() + Math.round(lifetimeMs ?? LIFETIME_MS[terms.role]) };
  await atomically(db, [addInvitation(db, { ...invitation, ...terms })]);
  return { ...invitation, token };
}

/** A token for the first owner, or nothing once somebody has claimed the deployment. Only `ADMIN_TOKEN` may ask. */
export async function createOwnerClaim(services: Services): Promise<string | undefined> {
  if ((await selectOwners(services.db)).some(({ granted }) => granted)) return undefined;
  return (await createInvitation(services, { role: "owner", claim: true, note: "The owner's claim" })).token;
}

/** The invitation, if it can still be used. Looking does not use it. */
export async function findInvitation({ db }: Services, token: string): Promise<Invitation | undefined> {
  return (await selectOpenInvitation(db, digestOf(token)))[0];
}

/** Admits the person's account. Repeating it changes nothing; for anyone else, as for a dead token, it returns nothing. */
export function redeemInvitation({ db }: Services, token: string, person: Person): Promise<Invitation | undefined> {
  return takeInvitation(db, digestOf(token), person);
}
