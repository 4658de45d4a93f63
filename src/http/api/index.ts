import { Hono, type MiddlewareHandler } from "hono";
import type { Services } from "../../services.ts";
import { adminRoutes } from "./admin/index.ts";
import { automationRoutes } from "./automations.ts";
import { requireCaller, requireOwner } from "./caller.ts";
import { conversationRoutes } from "./conversations.ts";
import { credentialRoutes } from "./credentials.ts";
import { fileRoutes } from "./files.ts";
import { describeApi } from "./openapi.ts";
import { signInRoutes } from "./sign-in.ts";
import { statusRoutes } from "./status.ts";

const PRIVATE_HEADERS = {
  "Cache-Control": "no-store",
  "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

/** No answer may be cached, run as a page or a script, or embedded by another site. */
const keepPrivate: MiddlewareHandler = async (context, next) => {
  await next();
  if (context.res.status !== 101)
    for (const [name, value] of Object.entries(PRIVATE_HEADERS)) context.header(name, value);
};

export function apiRoutes(services: Services): Hono {
  const api = new Hono()
    .use(keepPrivate)
    .get("/openapi.json", (context) => context.json(describeApi()))
    .route("/", signInRoutes(services))
    .use(requireCaller(services))
    .route("/", conversationRoutes(services))
    .route("/", fileRoutes(services))
    .route("/", automationRoutes(services))
    .route("/", credentialRoutes(services))
    .use("/admin/*", requireOwner(services))
    .route("/", statusRoutes(services))
    .route("/", adminRoutes(services));
  return new Hono().route("/api/v1", api);
}
