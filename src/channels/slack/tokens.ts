import { unseal } from "../../sealing.ts";
import type { Services } from "../../services.ts";
import { atomically } from "../../store/database.ts";
import type { Installation } from "../../store/schema/slack.ts";
import { claimRefresh, endRefresh, selectInstallation } from "../../store/slack-installations.ts";
import { SendError } from "../channel.ts";
import { EXCHANGE_TIMEOUT_MS, hasOAuth, redeemRefreshToken, sealTokens, tokenContext } from "./oauth.ts";

/** Longer than any step holds a token. */
const REFRESH_AHEAD_MS = 30 * 60_000;
const WAIT_FOR_REFRESH_MS = 150;

export class NotInstalledError extends SendError {
  constructor() {
    super("The app is not installed in this Slack team", { unreachable: true });
  }
}

/** The installation's token, refreshed first if it is about to expire. Any number of callers may ask at once. */
export async function currentToken(services: Services, read: Installation, signal: AbortSignal): Promise<string> {
  const { config, db, log } = services;
  const { teamId, sealedToken, sealedRefreshToken, expiresAt } = read;
  const open = (sealed: string): string => unseal(config.ENCRYPTION_KEY, tokenContext(teamId), sealed);
  const leftMs = (expiresAt ?? Infinity) - Date.now();
  if (leftMs > REFRESH_AHEAD_MS || !sealedRefreshToken || !hasOAuth(config)) return open(sealedToken);

  const [claimed] = await claimRefresh(db, read, 2 * EXCHANGE_TIMEOUT_MS);
  if (claimed) {
    try {
      const tokens = await redeemRefreshToken(config, open(sealedRefreshToken));
      await atomically(db, [endRefresh(db, read, sealTokens(config, teamId, tokens))]);
      return tokens.access_token;
    } catch (error) {
      await atomically(db, [endRefresh(db, read)]);
      const cause = log.describe(error);
      log.warn("slack.refresh_failed", { team: teamId, cause });
      // Never permanent: a mended client secret or a reinstall lets the reply through.
      if (leftMs <= 0) throw new SendError(cause, {});
    }
  }
  if (leftMs > 0) return open(sealedToken);

  await new Promise((resolve) => setTimeout(resolve, WAIT_FOR_REFRESH_MS));
  signal.throwIfAborted();
  const [again] = await selectInstallation(db, teamId);
  if (!again) throw new NotInstalledError();
  return currentToken(services, again, signal);
}
