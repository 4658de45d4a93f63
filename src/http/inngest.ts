import { Hono, type HonoRequest } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Inngest } from "inngest";
import { serve } from "inngest/edge";
import { z } from "zod";
import { isDevMode } from "../functions/client.ts";
import { createFunctions } from "../functions/index.ts";
import type { Services } from "../services.ts";
import { limitBody, parseInput, parseJson } from "./request.ts";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];

const runSchema = z.object({ event: z.object({}) });

/** The SDK parses a body before it looks at the signature, and takes a bad one for a fault of its own. */
function checkBody(request: HonoRequest, body: Uint8Array): void {
  if (request.method === "POST" && !request.query("probe")) parseInput(runSchema, parseJson(body));
  else if (body.length > 0 || request.header("X-Inngest-Sync-Kind") === "in_band") parseJson(body);
}

export function inngestRoutes(client: Inngest, services: Services): Hono {
  const { config, bindings } = services;
  const handler = serve({
    client,
    functions: createFunctions(client, services),
    serveOrigin: config.INNGEST_SERVE_ORIGIN,
  });
  return new Hono().on(["GET", "POST", "PUT"], "/api/inngest", limitBody(4 * 1024 * 1024), async (context) => {
    // Nothing is signed in dev mode, so a tunnel or a page in the developer's browser must not get through.
    const isLocal =
      LOOPBACK.includes(new URL(context.req.url).hostname) &&
      !context.req.header("Origin") &&
      !context.req.header("X-Forwarded-For");
    if (isDevMode(config, bindings) && !isLocal)
      throw new HTTPException(401, { message: "Only a local engine may call this" });
    checkBody(context.req, await context.req.raw.clone().bytes());
    return handler(context.req.raw);
  });
}
