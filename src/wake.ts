import type { OutgoingEvent, Route } from "./events.ts";
import type { Conversation } from "./store/schema/conversations.ts";

/** The event that has a run look at a conversation. Sending it needlessly does no harm. */
export function wakeEvent(
  { key, parentKey }: Pick<Conversation, "key" | "parentKey">,
  { accountId, route, prepare }: { accountId: string; route: Route; prepare?: number },
): OutgoingEvent {
  return parentKey
    ? {
        name: "agent.subagent.spawn",
        data: { subSessionKey: key, parentSessionKey: parentKey, accountId },
        conversation: parentKey,
      }
    : { name: "agent.message.received", data: { sessionKey: key, accountId, prepare, ...route }, conversation: key };
}

/** Names a conversation with characters that are safe inside an Inngest expression. */
export function signalOf(sessionKey: string): string {
  return Buffer.from(sessionKey).toString("base64url");
}

/** Has the runs that wait for a person in this conversation look at their questions again. */
export function nudgeEvent(sessionKey: string): OutgoingEvent {
  return { name: "agent.turn.nudged", data: { signal: signalOf(sessionKey) }, conversation: sessionKey };
}
