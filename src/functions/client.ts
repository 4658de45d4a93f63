import { Inngest } from "inngest";
import { type Config, SettingsError } from "../config/index.ts";
import type { OutgoingEvent } from "../events.ts";
import type { Log } from "../log.ts";
import type { Bindings } from "../services.ts";

export const APP_ID = "wasatch";

/** Dev mode turns signature checks off, so `INNGEST_DEV` counts only under the local CLI. */
export function isDevMode(config: Config, bindings: Bindings): boolean {
  return bindings.LOCAL_RUNTIME === true && config.INNGEST_DEV !== undefined;
}

export function createClient(config: Config, bindings: Bindings, log: Log): Inngest {
  const isDev = isDevMode(config, bindings);
  const missing = (["INNGEST_EVENT_KEY", "INNGEST_SIGNING_KEY"] as const).filter((name) => !isDev && !config[name]);
  if (missing.length > 0)
    throw new SettingsError(...missing.map((name) => `${name} must be set; Inngest's dashboard has it`));
  // The SDK would still send events, and our keys, to an INNGEST_DEV address that it found here.
  delete process.env.INNGEST_DEV;
  const relay = (...details: unknown[]): void => {
    const detail = log.describe(details.find((each) => typeof each === "string"));
    // We log failed steps and runs ourselves, with their cause.
    if (!/^Inngest (step|function) error/.test(detail)) log.warn("inngest", { detail });
  };
  return new Inngest({
    id: APP_ID,
    isDev,
    // Steps still buffered when a run ends each get a job from the server, which then holds a concurrency slot for 30 s.
    checkpointing: { bufferedSteps: 1 },
    baseUrl: isDev ? config.INNGEST_DEV : config.INNGEST_BASE_URL,
    eventKey: config.INNGEST_EVENT_KEY,
    signingKey: config.INNGEST_SIGNING_KEY,
    signingKeyFallback: config.INNGEST_SIGNING_KEY_FALLBACK,
    env: config.INNGEST_ENV,
    logger: { debug() {}, info() {}, warn: relay, error: relay },
  });
}

export function sessionMeta(conversation: string): { sessions: { conversation_id: string } } {
  return { sessions: { conversation_id: conversation } };
}

export async function sendEvents(client: Inngest, events: OutgoingEvent[]): Promise<void> {
  if (events.length === 0) return;
  await client.send(
    events.map(({ name, data, conversation, at }) => ({
      name,
      data,
      ts: at === undefined ? undefined : Math.max(at, Date.now()),
      meta: conversation ? sessionMeta(conversation) : undefined,
    })),
  );
}
