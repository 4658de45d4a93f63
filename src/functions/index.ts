import type { Inngest, InngestFunction } from "inngest";
import type { Services } from "../services.ts";
import { acknowledgeMessage } from "./acknowledge-message.ts";
import { failureHandler } from "./failure-handler.ts";
import { handleMessage } from "./handle-message.ts";
import { heartbeat } from "./heartbeat.ts";
import { sendReply } from "./send-reply.ts";
import { subAgent } from "./sub-agent.ts";

export function createFunctions(client: Inngest, services: Services): InngestFunction.Any[] {
  return [handleMessage, acknowledgeMessage, sendReply, subAgent, heartbeat, failureHandler].map((create) =>
    create(client, services),
  );
}
