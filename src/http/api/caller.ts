import type { Context, MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Origin } from "../../channels/channel.ts";
import { webChatIdOf } from "../../channels/web/address.ts";
import { standingOf } from "../../intake/admission.ts";
import { findCredential, OWNER, originOf, placeFor } from "../../intake/credentials.ts";
import { BLOCKED_NOTICE, EXPIRED_NOTICE } from "../../ledger/limits.ts";
import type { Services } from "../../services.ts";
import { selectWorkspace } from "../../store/conversations.ts";
import { writeThenRead } from "../../store/database.ts";
import type { Account } from "../../store/schema/accounts.ts";
import type { Credential, Identity } from "../../store/schema/credentials.ts";
import type { WorkspaceRow } from "../../store/schema/workspaces.ts";
import { matchesSecret } from "../request.ts";
import { assertOwnPage, readSessionCookie } from "./cookie.ts";

type Proof = Pick<Credential, "id" | "kind" | "identity" | "expiresAt">;

/** Who makes a request. Routes build every key from this, so no id in a request can name another person's data. */
export interface Caller extends Proof {
  origin: Origin;
  chatId: string;
}

export type ApiEnv = { Variables: { caller: Caller } };

export async function findToken(services: Services, token: string): Promise<Proof | undefined> {
  if (!matchesSecret(token, services.config.ADMIN_TOKEN)) return findCredential(services, "token", token);
  return { id: "ADMIN_TOKEN", kind: "token", identity: OWNER, expiresAt: null };
}

async function findProof(services: Services, context: Context): Promise<Proof | undefined> {
  const authorization = context.req.header("Authorization");
  if (authorization) return findToken(services, authorization.match(/^Bearer (.+)$/i)?.[1] ?? "");
  const session = readSessionCookie(context);
  if (!session) return undefined;
  if (context.req.method !== "GET" || context.req.header("Upgrade")) assertOwnPage(context, services.config);
  return findCredential(services, "session", session);
}

export async function findCaller(services: Services, context: Context): Promise<Caller | undefined> {
  const proof = await findProof(services, context);
  return (
    proof && { ...proof, origin: originOf(services, proof.identity), chatId: webChatIdOf(proof.identity.personId) }
  );
}

export function requireCaller(services: Services): MiddlewareHandler<ApiEnv> {
  return async (context, next) => {
    const caller = await findCaller(services, context);
    if (!caller) throw new HTTPException(401, { message: "Wrong or missing bearer token, and not signed in" });
    context.set("caller", caller);
    await next();
  };
}

export async function workspaceOf(services: Services, { identity, origin }: Caller): Promise<WorkspaceRow> {
  const { db } = services;
  // Any other credential is deleted with its workspace.
  const place = holdsAdminToken(identity) ? placeFor(services, origin) : [];
  const [[workspace]] = await writeThenRead(db, place, [selectWorkspace(db, origin.workspaceId)]);
  if (!workspace) throw new HTTPException(401, { message: "This workspace was deleted" });
  return workspace;
}

const holdsAdminToken = ({ personId }: Identity): boolean => personId === OWNER.personId;

export async function isOwner(services: Services, { identity, origin }: Caller): Promise<boolean> {
  if (holdsAdminToken(identity)) return true;
  const standing = await standingOf(services, origin);
  return standing.admitted && standing.role === "owner";
}

export function requireOwner(services: Services): MiddlewareHandler<ApiEnv> {
  return async (context, next) => {
    if (!(await isOwner(services, context.var.caller)))
      throw new HTTPException(403, { message: "Only the owner may do this" });
    await next();
  };
}

/** Whatever adds something asks this first. Someone whose access has ended may still read and delete what is theirs. */
export async function admittedAccountOf(services: Services, { origin }: Caller): Promise<Account> {
  const standing = await standingOf(services, origin);
  if (standing.admitted && !standing.expired) return standing.account;
  throw new HTTPException(403, { message: standing.admitted ? EXPIRED_NOTICE : BLOCKED_NOTICE });
}
