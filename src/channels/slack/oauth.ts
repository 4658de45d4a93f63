import { z } from "zod";
import type { Config } from "../../config/index.ts";
import { seal } from "../../sealing.ts";
import type { SealedTokens } from "../../store/slack-installations.ts";
import { slackApi } from "./api.ts";

export const EXCHANGE_TIMEOUT_MS = 10_000;

export const OAUTH_SETTINGS = ["SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET", "ENCRYPTION_KEY"] as const;

export type OAuthConfig = Config & Record<(typeof OAUTH_SETTINGS)[number], string>;

export function hasOAuth(config: Config): config is OAuthConfig {
  return OAUTH_SETTINGS.every((name) => config[name]);
}

const tokensSchema = z.object({
  access_token: z.string(),
  refresh_token: z.string().optional(),
  expires_in: z.number().optional(),
});

const named = z.object({ id: z.string() }).nullish();

const grantSchema = tokensSchema
  .extend({
    app_id: z.string().optional(),
    bot_user_id: z.string(),
    authed_user: z.object({ id: z.string() }),
    team: named,
    enterprise: named,
    is_enterprise_install: z.boolean().optional(),
  })
  .transform(({ app_id, bot_user_id, authed_user, team, enterprise, is_enterprise_install, ...tokens }) => ({
    teamId: z.string().parse((is_enterprise_install ? enterprise : team)?.id),
    enterpriseId: enterprise?.id ?? null,
    appId: app_id,
    botUserId: bot_user_id,
    installerId: authed_user.id,
    tokens,
  }));

export type Tokens = z.output<typeof tokensSchema>;
export type Grant = z.output<typeof grantSchema>;

/** Has its own time limit: giving up early would spend the code or the refresh token and lose the answer. */
function exchange(config: OAuthConfig, params: Record<string, string>): Promise<unknown> {
  const api = slackApi(config.SLACK_API_BASE, undefined, AbortSignal.timeout(EXCHANGE_TIMEOUT_MS));
  return api("oauth.v2.access", {
    ...params,
    client_id: config.SLACK_CLIENT_ID,
    client_secret: config.SLACK_CLIENT_SECRET,
  });
}

export async function redeemCode(config: OAuthConfig, code: string, redirectUri: string): Promise<Grant> {
  return grantSchema.parse(await exchange(config, { code, redirect_uri: redirectUri }));
}

export async function redeemRefreshToken(config: OAuthConfig, refreshToken: string): Promise<Tokens> {
  return tokensSchema.parse(await exchange(config, { grant_type: "refresh_token", refresh_token: refreshToken }));
}

export function tokenContext(teamId: string): string {
  return `slack-token:${teamId}`;
}

export function sealTokens({ ENCRYPTION_KEY }: OAuthConfig, teamId: string, tokens: Tokens): SealedTokens {
  const sealed = (token: string): string => seal(ENCRYPTION_KEY, tokenContext(teamId), token);
  return {
    sealedToken: sealed(tokens.access_token),
    sealedRefreshToken: tokens.refresh_token ? sealed(tokens.refresh_token) : null,
    expiresAt: tokens.expires_in === undefined ? null : Date.now() + tokens.expires_in * 1000,
  };
}
