import { z } from "zod";
import { SendError } from "../channel.ts";

/** Errors that may pass, or that the operator can mend, so that a reply waits instead of being dropped. */
const PASSING = new Set([
  "fatal_error",
  "internal_error",
  "invalid_auth",
  "missing_scope",
  "org_login_required",
  "rate_limited",
  "ratelimited",
  "request_timeout",
  "service_unavailable",
  "team_added_to_org",
  "token_expired",
]);

const TOKEN_GONE = ["account_inactive", "token_revoked"];
const CHAT_CLOSED = new Set([...TOKEN_GONE, "channel_not_found", "is_archived", "not_in_channel"]);

export class SlackError extends SendError {
  override name = "SlackError";
  readonly code: string;

  constructor(method: string, code: string, retryAfterMs?: number) {
    super(`Slack answered ${method} with ${code}`, {
      permanent: !PASSING.has(code),
      unreachable: CHAT_CLOSED.has(code),
      retryAfterMs,
    });
    this.code = code;
  }
}

export function isRefusal(error: unknown, ...codes: string[]): boolean {
  return error instanceof SlackError && codes.includes(error.code);
}

export function isDeadToken(error: unknown): boolean {
  return isRefusal(error, ...TOKEN_GONE, "invalid_auth");
}

/** Calls a Web API method. The caller parses what it needs of the answer. */
export type SlackApi = (method: string, params?: Record<string, unknown>) => Promise<unknown>;

const outcomeSchema = z.looseObject({ ok: z.boolean(), error: z.string().default("an unnamed error") });

/** Slack's client libraries take no signal and sleep through a 429, which is the outbox's job here. */
export function slackApi(
  base: string,
  token: string | undefined,
  signal: AbortSignal,
  onHeaders?: (headers: Headers) => void,
): SlackApi {
  return async (method, params = {}) => {
    // Every method takes a form, and only some take JSON.
    const body = new URLSearchParams();
    for (const [name, value] of Object.entries(params)) {
      if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value));
    }
    const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
    const response = await fetch(`${base}/${method}`, { method: "POST", headers, body, signal });
    onHeaders?.(response.headers);
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status !== 429) throw new Error(`Slack answered ${method} with status ${response.status}`);
      throw new SlackError(method, "ratelimited", (Number(response.headers.get("Retry-After")) || 1) * 1000);
    }
    const outcome = outcomeSchema.parse(await response.json());
    if (!outcome.ok) throw new SlackError(method, outcome.error);
    return outcome;
  };
}
