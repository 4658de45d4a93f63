import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { seal, UnsealError, unseal } from "../../sealing.ts";

const COOKIE = "slack_install";
const PATH = "/slack";
const LIFETIME_SECONDS = 10 * 60;

const attemptSchema = z.object({ expiresAt: z.number(), invitation: z.string().optional() });

export type Attempt = z.output<typeof attemptSchema>;

/** Returns a `state` that only this browser can use. The invitation stays in the cookie, out of Slack's sight. */
export function beginAttempt(context: Context, key: string, origin: string, invitation?: string): string {
  const state = crypto.randomUUID();
  const attempt: Attempt = { expiresAt: Date.now() + LIFETIME_SECONDS * 1000, invitation };
  setCookie(context, COOKIE, seal(key, `${COOKIE}:${state}`, JSON.stringify(attempt)), {
    path: PATH,
    httpOnly: true,
    sameSite: "Lax",
    secure: origin.startsWith("https:"),
    maxAge: LIFETIME_SECONDS,
  });
  return state;
}

/** The attempt that this browser began with `state`, if it did and that was recent. */
export function endAttempt(context: Context, key: string, state: string): Attempt | undefined {
  try {
    const attempt = attemptSchema.parse(
      JSON.parse(unseal(key, `${COOKIE}:${state}`, getCookie(context, COOKIE) ?? "")),
    );
    deleteCookie(context, COOKIE, { path: PATH });
    return attempt.expiresAt > Date.now() ? attempt : undefined;
  } catch (error) {
    if (error instanceof UnsealError) return undefined;
    throw error;
  }
}
