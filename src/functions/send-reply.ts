import type { Inngest, InngestFunction } from "inngest";
import { deliver, sendText } from "../channels/delivery.ts";
import { channelFor } from "../channels/index.ts";
import type { Services } from "../services.ts";
import { asOverhead, parseEvent } from "./steps.ts";

/** The outbox makes this safe to repeat, so it needs no step. */
export function sendReply(client: Inngest, services: Services): InngestFunction.Any {
  return client.createFunction(
    { id: "send-reply", retries: 3, triggers: [{ event: "agent.reply.ready" }] },
    ({ event, runId, attempt }) =>
      asOverhead(services, attempt, 1, () => {
        const data = parseEvent("agent.reply.ready", event.data);
        if (data.response === undefined) return deliver(services, data.sessionKey);
        const channel = channelFor(services, data.channel);
        const route = channel.route(data);
        return sendText(services, { sessionKey: channel.sessionKey(route), route }, `run-${runId}`, data.response);
      }),
  );
}
