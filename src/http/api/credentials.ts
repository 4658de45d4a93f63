import type { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { disconnect } from "../../channels/web/live.ts";
import { createSignInLink, issue, MAX_CREDENTIALS } from "../../intake/credentials.ts";
import type { Services } from "../../services.ts";
import { deleteCredential, selectCredentialsOf } from "../../store/credentials.ts";
import { type ApiEnv, admittedAccountOf, type Caller } from "./caller.ts";
import { credentialsContract } from "./contract/session.ts";
import { writeSessionCookie } from "./cookie.ts";
import { implement } from "./implement.ts";

export function credentialRoutes(services: Services): Hono<ApiEnv> {
  const { db } = services;

  async function revoke({ origin, chatId }: Caller, id: string): Promise<void> {
    const [revoked] = await deleteCredential(db, origin.workspaceId, id);
    if (!revoked) throw new HTTPException(404, { message: "You have no such token" });
    await disconnect(services, chatId, id);
  }

  return implement(credentialsContract, {
    async "DELETE /session"({ caller, context }) {
      if (caller.kind !== "session") throw new HTTPException(400, { message: "Only a browser has a session" });
      await revoke(caller, caller.id);
      writeSessionCookie(context, "", 0);
    },

    async "POST /sign-in-links"({ caller, body }) {
      await admittedAccountOf(services, caller);
      return { url: `${await createSignInLink(services, caller.identity, body.minutes)}/now` };
    },

    async "GET /tokens"({ caller }) {
      const rows = await selectCredentialsOf(db, caller.origin.workspaceId);
      return {
        tokens: rows.map((row) => ({ ...row, isBrowser: row.kind === "session", isCurrent: row.id === caller.id })),
      };
    },

    async "POST /tokens"({ caller, body: { label } }) {
      await admittedAccountOf(services, caller);
      const held = await selectCredentialsOf(db, caller.origin.workspaceId);
      if (held.filter(({ kind }) => kind === "token").length >= MAX_CREDENTIALS) {
        throw new HTTPException(409, { message: `You can have ${MAX_CREDENTIALS} tokens. Revoke one first.` });
      }
      const { id, secret } = await issue(services, caller.identity, { kind: "token", label, expiresAt: null });
      return { id, token: secret };
    },

    "DELETE /tokens/:id": ({ caller, params }) => revoke(caller, params.id),
  });
}
