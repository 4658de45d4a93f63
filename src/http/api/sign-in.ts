import { randomBytes } from "node:crypto";
import type { Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { hasOAuth } from "../../channels/slack/oauth.ts";
import { botUsername } from "../../channels/telegram/identity.ts";
import { COMMANDS } from "../../commands/index.ts";
import { issue, redeemSignInLink, SESSION_MS, webIdentity } from "../../intake/credentials.ts";
import { redeemInvitation } from "../../intake/invitations.ts";
import { DAY_MS } from "../../ledger/limits.ts";
import type { Services } from "../../services.ts";
import { updateAccount } from "../../store/accounts.ts";
import { extendCredential } from "../../store/credentials.ts";
import { atomically } from "../../store/database.ts";
import type { Identity } from "../../store/schema/credentials.ts";
import { type ApiEnv, type Caller, findCaller, findToken, isOwner } from "./caller.ts";
import { type Me, type Site, signInContract } from "./contract/session.ts";
import { assertOwnPage, readSessionCookie, writeSessionCookie } from "./cookie.ts";
import { implement } from "./implement.ts";

/** Each browser claims to be those after it too, so the order matters. */
const BROWSERS = ["Edg", "Firefox", "Chrome", "Safari"];
const SYSTEMS = ["Android", "iPhone", "iPad", "Windows", "Mac", "Linux"];

function labelOf(userAgent = ""): string {
  const [browser = "A browser", system] = [BROWSERS, SYSTEMS].map((names) =>
    names.find((name) => userAgent.includes(name)),
  );
  return browser.replace("Edg", "Edge") + (system ? ` on ${system}` : "");
}

function refuse(message: string): never {
  throw new HTTPException(401, { message });
}

async function acceptInvitation(services: Services, token: string, name: string): Promise<Identity> {
  const identity = webIdentity(randomBytes(8).toString("hex"), name);
  if (!(await redeemInvitation(services, token, identity)))
    refuse("This invitation was used, has expired or was revoked. Ask for a new one.");
  await atomically(services.db, [updateAccount(services.db, identity.accountId, { name })]);
  return identity;
}

/** A session lasts as long as it is used, since someone who was invited to the web has no chat to get a new link from. */
async function renewSession({ db }: Services, context: Context, { id, kind, expiresAt }: Caller): Promise<void> {
  const renewed = Date.now() + SESSION_MS;
  if (kind !== "session" || renewed - Number(expiresAt) < DAY_MS) return;
  await atomically(db, [extendCredential(db, id, renewed)]);
  writeSessionCookie(context, readSessionCookie(context) ?? "", SESSION_MS);
}

async function describe(services: Services, caller: Caller): Promise<Me> {
  const { sender, channel } = caller.identity.home;
  const commands = COMMANDS.filter(({ unlisted }) => !unlisted);
  return { name: sender.name, channel, isOwner: await isOwner(services, caller), commands };
}

async function waysToTry(services: Services): Promise<Site["trial"]> {
  const { config, log } = services;
  if (config.ACCESS_MODE !== "trial") return undefined;
  const bot = await botUsername(services).catch((error: unknown) =>
    log.warn("telegram.unreachable", { cause: log.describe(error) }),
  );
  return {
    telegramUrl: bot ? `https://t.me/${bot}` : undefined,
    slackUrl: hasOAuth(config) ? "/slack/install" : undefined,
  };
}

export function signInRoutes(services: Services): Hono<ApiEnv> {
  const { config } = services;
  return implement(signInContract, {
    async "GET /site"({ context }) {
      const agentName = config.AGENT_NAME;
      const caller = await findCaller(services, context);
      if (!caller) return { agentName, trial: await waysToTry(services) };
      await renewSession(services, context, caller);
      return { agentName, me: await describe(services, caller) };
    },

    async "POST /session"({ body, context }) {
      assertOwnPage(context, config);
      let identity: Identity;
      if ("token" in body)
        identity = (await findToken(services, body.token))?.identity ?? refuse("That token is wrong.");
      else if ("link" in body)
        identity =
          (await redeemSignInLink(services, body.link)) ??
          refuse("This link was used or has expired. Ask for a new one.");
      else identity = await acceptInvitation(services, body.invitation, body.name);
      const label = labelOf(context.req.header("User-Agent"));
      const { secret } = await issue(services, identity, {
        kind: "session",
        label,
        expiresAt: Date.now() + SESSION_MS,
      });
      writeSessionCookie(context, secret, SESSION_MS);
    },
  });
}
