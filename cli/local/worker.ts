import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_getMiniflareWorkerOptions } from "wrangler";
import { openDatabase } from "../../src/store/database.ts";
import { recordOrigin } from "../../src/store/deployment.ts";
import { type Migration, migrate } from "../../src/store/migrate.ts";
import { PACKAGE_ROOT } from "../paths.ts";
import { type Listening, LOOPBACK } from "../server.ts";
import type { Settings } from "../settings.ts";
import { readWranglerConfig } from "../wrangler.ts";

export interface WorkerOptions {
  /** A module from `bundleWorker`. */
  script: string;
  port: number;
  dataDir: string;
  settings: Settings;
  /** Leaves the database as it is, like a bare `wrangler deploy`. */
  bare?: boolean;
  onLog(line: string): void;
}

export interface LocalWorker extends Listening {
  miniflare: Miniflare;
}

export function readMigrations(): Migration[] {
  const folder = join(PACKAGE_ROOT, "migrations");
  return readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .sort()
    .map((name) => ({ name, sql: readFileSync(join(folder, name), "utf8") }));
}

/** The real Worker in workerd, with the bindings of `wrangler.toml` kept on disk, and its database migrated. */
export async function startWorker({
  script,
  port,
  dataDir,
  settings,
  bare,
  onLog,
}: WorkerOptions): Promise<LocalWorker> {
  // Workers AI and versions exist only at Cloudflare, and the former would ask for a login.
  const config = { ...readWranglerConfig(), ai: undefined, version_metadata: undefined };
  const { modulesRules: _rules, ...workerOptions } = unstable_getMiniflareWorkerOptions(config).workerOptions;
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...workerOptions,
      name: "wasatch",
      modulesRoot: dirname(script),
      modules: [
        { type: "ESModule", path: script },
        ...readdirSync(dirname(script), { recursive: true, encoding: "utf8" })
          .filter((name) => name !== "README.md" && /\.(sql|md|txt)$/.test(name))
          .map((name) => ({ type: "Text" as const, path: join(dirname(script), name) })),
      ],
      bindings: { ...settings, LOCAL_RUNTIME: true },
      // workerd checks the address that a name resolves to as it connects, which no code in the Worker can do.
      serviceBindings: { PUBLIC_NETWORK: { network: { allow: ["public"], tlsOptions: { trustBrowserCas: true } } } },
      host: LOOPBACK,
      port,
      cf: false,
      resourcePersistencePath: join(dataDir, "storage"),
      handleStructuredLogs: ({ message }) => onLog(message),
    }),
  );
  try {
    const { origin } = await miniflare.ready;
    if (!bare) {
      const db = (await miniflare.getD1Database("DB")) as unknown as D1Database;
      await migrate(db, readMigrations());
      await recordOrigin(openDatabase(db), origin);
    }
    return { url: origin, miniflare, stop: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose().catch(() => {});
    throw error;
  }
}
