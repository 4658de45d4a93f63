import type { Services } from "../../services.ts";
import type { LiveEvent } from "./live-events.ts";
import type { Listener } from "./relay.ts";

const PUBLISH_TIMEOUT_MS = 2000;

const relayOf = ({ bindings }: Services, person: string) => bindings.RELAY.getByName(person);

/** Returns how many sockets got the event. It never fails, since D1 holds all that matters. */
export async function publish(services: Services, person: string, event: LiveEvent): Promise<number> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error("The relay did not answer")), PUBLISH_TIMEOUT_MS);
  try {
    return await Promise.race([relayOf(services, person).publish(event.conversation, JSON.stringify(event)), late]);
  } catch (error) {
    services.log.warn("relay.unreachable", { cause: services.log.describe(error) });
    return 0;
  } finally {
    clearTimeout(timer);
  }
}

/** Answers a request to upgrade with a socket that gets the person's events. */
export function listen(services: Services, person: string, listener: Omit<Listener, "since">): Promise<Response> {
  const query = new URLSearchParams({ listener: JSON.stringify({ ...listener, since: Date.now() }) });
  return relayOf(services, person).fetch(`https://relay/?${query}`, { headers: { Upgrade: "websocket" } });
}

export function disconnect(services: Services, person: string, credential: string): Promise<void> {
  return relayOf(services, person).disconnect(credential);
}
