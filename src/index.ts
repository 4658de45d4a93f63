import type { Hono } from "hono";
import { parseConfig, SettingsError, secretsOf } from "./config/index.ts";
import { createClient, sendEvents } from "./functions/client.ts";
import { createApp, createMisconfiguredApp } from "./http/app.ts";
import { createLog } from "./log.ts";
import { resolveModels } from "./models.ts";
import type { Bindings } from "./services.ts";
import { openDatabase } from "./store/database.ts";

export { Relay } from "./channels/web/relay.ts";

function assemble(bindings: Bindings): Hono {
  try {
    const config = parseConfig(bindings);
    const log = createLog(config.LOG_LEVEL, secretsOf(config));
    const models = resolveModels(config);
    const client = createClient(config, bindings, log);
    const storage = { db: openDatabase(bindings.DB), bucket: bindings.WORKSPACE };
    return createApp(client, {
      config,
      models,
      bindings,
      log,
      ...storage,
      send: (...events) => sendEvents(client, events),
    });
  } catch (error) {
    if (error instanceof SettingsError) return createMisconfiguredApp(error.problems);
    throw error;
  }
}

const apps = new WeakMap<Bindings, Hono>();

export default {
  fetch(request, bindings, context) {
    const app = apps.get(bindings) ?? assemble(bindings);
    apps.set(bindings, app);
    return app.fetch(request, bindings, context);
  },
} satisfies ExportedHandler<Bindings>;
