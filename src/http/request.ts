import { createHash, timingSafeEqual } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";

/** Far more than any sender needs, and far less than would overflow the stack of what walks it. */
const MAX_JSON_DEPTH = 200;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Compares in constant time. A secret that is not set matches nothing. */
export function matchesSecret(given: string | undefined, secret: string | undefined): boolean {
  const digest = (value: string): Buffer => createHash("sha256").update(value).digest();
  return !!given && !!secret && timingSafeEqual(digest(given), digest(secret));
}

export function limitBody(maxSize = 1024 * 1024): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError() {
      throw new HTTPException(413, { message: `The body can be at most ${maxSize} bytes` });
    },
  });
}

export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (!parsed.success) throw new HTTPException(400, { message: z.prettifyError(parsed.error) });
  return parsed.data;
}

/** Looks at the text, since parsing a body of nothing but brackets takes many times its size in memory. */
function isTooDeep(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length && depth <= MAX_JSON_DEPTH; at++) {
    const mark = json[at];
    if (mark === '"') inString = !inString;
    else if (inString) at += Number(mark === "\\");
    else if (mark === "[" || mark === "{") depth++;
    else if (mark === "]" || mark === "}") depth--;
  }
  return depth > MAX_JSON_DEPTH;
}

export function parseJson(body: string | ArrayBuffer | Uint8Array): unknown {
  try {
    const json = typeof body === "string" ? body : utf8.decode(body);
    if (!isTooDeep(json)) return JSON.parse(json);
  } catch {
    throw new HTTPException(400, { message: "The body must be JSON, in UTF-8" });
  }
  throw new HTTPException(400, { message: `The body can be nested at most ${MAX_JSON_DEPTH} levels deep` });
}

export async function readJson(context: Context): Promise<unknown> {
  return parseJson(await context.req.arrayBuffer());
}
