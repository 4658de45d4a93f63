import type { Origin } from "../channels/channel.ts";
import { ChannelOffError, channelFor } from "../channels/index.ts";
import { OWNER_ID } from "../channels/web/address.ts";
import { DAY_MS } from "../ledger/limits.ts";
import { publicUrl } from "../public-url.ts";
import type { Services } from "../services.ts";
import { ensureWorkspace } from "../store/conversations.ts";
import { addCredential, keepNewestCredentials, selectCredential, takeLink } from "../store/credentials.ts";
import { atomically, type Statement } from "../store/database.ts";
import type { Credential, Identity } from "../store/schema/credentials.ts";
import { digestOf, newToken } from "../tokens.ts";
import { enrolment } from "./admission.ts";

export const SESSION_MS = 90 * DAY_MS;
export const LINK_MINUTES = 10;
/** Of each kind, for one person. */
export const MAX_CREDENTIALS = 50;

const OF_OWNER = "wso_";
const OF_USER = "wsu_";

export function webIdentity(chatId: string, name: string): Identity {
  const id = `web:${chatId}`;
  const home = { channel: "web", destination: { chatId }, channelMeta: {}, sender: { id: chatId, name } };
  return { accountId: id, personId: id, workspaceId: id, wasListed: chatId === OWNER_ID, home };
}

/** Whoever holds `ADMIN_TOKEN`. */
export const OWNER: Identity = webIdentity(OWNER_ID, "Owner");

/** A person's origin under today's settings. */
export function originOf(services: Services, { home, wasListed, ...ids }: Identity): Origin {
  if (!wasListed) return { ...ids, shared: false };
  try {
    const { listedAs } = channelFor(services, home.channel).origin({ ...home, message: "", sessionKey: "" });
    return { ...ids, shared: false, listedAs };
  } catch (error) {
    if (error instanceof ChannelOffError) return { ...ids, shared: false };
    throw error;
  }
}

/** Makes the workspace of someone who has not written yet. */
export function placeFor(services: Services, origin: Origin): Statement[] {
  return [...(origin.listedAs ? enrolment(services, origin) : []), ensureWorkspace(services.db, origin)];
}

/** What `ADMIN_TOKEN` gave rise to is filed under it, so changing that token revokes them all. */
function idOf({ config }: Services, secret: string): string {
  const pepper = secret.startsWith(OF_OWNER) ? config.ADMIN_TOKEN : "";
  return digestOf(`${secret} ${pepper}`);
}

/** The secret is returned this once. Past `MAX_CREDENTIALS`, the oldest of the kind ends. */
export async function issue(
  services: Services,
  identity: Identity,
  details: Pick<Credential, "kind" | "label" | "expiresAt">,
): Promise<{ id: string; secret: string }> {
  const { db } = services;
  const { workspaceId } = identity;
  const secret = (identity.personId === OWNER.personId ? OF_OWNER : OF_USER) + newToken();
  const id = idOf(services, secret);
  await atomically(db, [
    ...placeFor(services, originOf(services, identity)),
    keepNewestCredentials(db, workspaceId, details.kind, MAX_CREDENTIALS - 1),
    addCredential(db, { id, workspaceId, identity, ...details }),
  ]);
  return { id, secret };
}

/** The code is in the fragment, which a link preview never sends, and only a POST uses it up. */
export async function createSignInLink(
  services: Services,
  identity: Identity,
  minutes = LINK_MINUTES,
): Promise<string> {
  const site = await publicUrl(services);
  const { secret } = await issue(services, identity, {
    kind: "link",
    label: "",
    expiresAt: Date.now() + minutes * 60_000,
  });
  return `${site}/#/sign-in/${secret}`;
}

export async function redeemSignInLink(services: Services, secret: string): Promise<Identity | undefined> {
  return (await takeLink(services.db, idOf(services, secret)))[0]?.identity;
}

export async function findCredential(
  services: Services,
  kind: Credential["kind"],
  secret: string,
): Promise<Credential | undefined> {
  if (![OF_OWNER, OF_USER].some((prefix) => secret.startsWith(prefix))) return undefined;
  return (await selectCredential(services.db, idOf(services, secret), kind))[0];
}
