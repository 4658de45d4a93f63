import type { Relay } from "./channels/web/relay.ts";
import type { Config } from "./config/index.ts";
import type { OutgoingEvent } from "./events.ts";
import type { Log } from "./log.ts";
import type { Models } from "./models.ts";
import type { Database } from "./store/database.ts";

export interface Bindings {
  DB: D1Database;
  WORKSPACE: R2Bucket;
  RELAY: DurableObjectNamespace<Relay>;
  AI?: Ai;
  VERSION?: WorkerVersionMetadata;
  /** Set by the CLI: a network that connects to public addresses only, as Cloudflare's own does. */
  PUBLIC_NETWORK?: Fetcher;
  /** Set by the CLI alone. No secret or `.dev.vars` line can be a boolean, so none can fake it. */
  LOCAL_RUNTIME?: boolean;
}

/** What a deployment is made of. Built once for each isolate. */
export interface Services {
  config: Config;
  models: Models;
  bindings: Bindings;
  db: Database;
  bucket: R2Bucket;
  log: Log;
  send(...events: OutgoingEvent[]): Promise<void>;
}
