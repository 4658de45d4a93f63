import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { WEBHOOK_PATH } from "../../channels/slack/manifest.ts";
import { hasOAuth, OAUTH_SETTINGS } from "../../channels/slack/oauth.ts";
import type { Services } from "../../services.ts";
import { limitBody } from "../request.ts";
import { installRoutes } from "./install.ts";
import { slackWebhook } from "./webhook.ts";

export function slackRoutes(services: Services): Hono {
  const { config } = services;
  const routes = new Hono().post(WEBHOOK_PATH, limitBody(), (context) => slackWebhook(services, context));
  if (hasOAuth(config)) return routes.route("/", installRoutes(services, config));
  return routes.get("/slack/*", () => {
    const missing = OAUTH_SETTINGS.filter((name) => !config[name]);
    throw new HTTPException(404, { message: `Adding to Slack is off until these are set: ${missing.join(", ")}` });
  });
}
