import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Inngest } from "inngest";
import type { Services } from "../services.ts";
import { apiRoutes } from "./api/index.ts";
import { exportRoutes } from "./exports.ts";
import { hookRoutes } from "./hooks.ts";
import { inngestRoutes } from "./inngest.ts";
import { setupRoutes } from "./setup.ts";
import { slackRoutes } from "./slack/index.ts";
import { telegramRoutes } from "./telegram.ts";

export function createApp(client: Inngest, services: Services): Hono {
  const { log } = services;
  return new Hono()
    .get("/health", (context) => context.json({ ok: true }))
    .route("/", inngestRoutes(client, services))
    .route("/", telegramRoutes(services))
    .route("/", slackRoutes(services))
    .route("/", hookRoutes(services))
    .route("/", setupRoutes(services))
    .route("/", exportRoutes(services))
    .route("/", apiRoutes(services))
    .notFound((context) => context.json({ error: "No such route" }, 404))
    .onError((error, context) => {
      if (error instanceof HTTPException) return context.json({ error: error.message }, error.status);
      log.error("request.failed", { method: context.req.method, cause: log.describe(error) });
      return context.json({ error: "The request failed on our side; send it again" }, 503);
    });
}

/** Serves in place of the app while a setting is wrong. Channels redeliver on 503, so nothing is lost. */
export function createMisconfiguredApp(problems: string[]): Hono {
  return new Hono().all("*", (context) => context.json({ ok: false, error: "A setting is wrong", problems }, 503));
}
