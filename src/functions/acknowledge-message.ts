import type { Inngest, InngestFunction } from "inngest";
import { channelFor } from "../channels/index.ts";
import type { Services } from "../services.ts";
import { parseEvent } from "./steps.ts";

const TIMEOUT_MS = 5000;

/** Best effort, so it has no step and no retry, and costs one execution. */
export function acknowledgeMessage(client: Inngest, services: Services): InngestFunction.Any {
  return client.createFunction(
    { id: "acknowledge-message", retries: 0, triggers: [{ event: "agent.message.received" }] },
    async ({ event }) => {
      try {
        const data = parseEvent("agent.message.received", event.data);
        const channel = channelFor(services, data.channel);
        await channel.acknowledge?.(channel.route({ channelMeta: {}, ...data }), AbortSignal.timeout(TIMEOUT_MS));
        return { acknowledged: true };
      } catch (error) {
        services.log.debug("acknowledge.failed", { cause: services.log.describe(error) });
        return { acknowledged: false };
      }
    },
  );
}
