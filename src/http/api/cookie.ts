import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import type { Config } from "../../config/index.ts";

/** Browsers share cookies between ports, so two local instances need two names. */
function cookieOf(context: Context): { name: string; secure: boolean } {
  const { protocol, port } = new URL(context.req.url);
  return protocol === "https:" ? { name: "__Host-wasatch", secure: true } : { name: `wasatch-${port}`, secure: false };
}

export function readSessionCookie(context: Context): string | undefined {
  return getCookie(context, cookieOf(context).name);
}

export function writeSessionCookie(context: Context, secret: string, lifetimeMs: number): void {
  const { name, secure } = cookieOf(context);
  setCookie(context, name, secret, {
    secure,
    httpOnly: true,
    sameSite: "Strict",
    path: "/",
    maxAge: lifetimeMs / 1000,
  });
}

/** `SameSite` is not enough: another port of this host, or another Worker of this account, is the same site. */
export function assertOwnPage(context: Context, { PUBLIC_URL }: Config): void {
  const own = [context.req.url, PUBLIC_URL].flatMap((url) => (url ? [new URL(url).origin] : []));
  if (!own.includes(context.req.header("Origin") ?? "")) {
    throw new HTTPException(403, {
      message: "This must come from the web app's own page. Programs use a bearer token.",
    });
  }
}
