import type { Channel, InboundMessage, Origin } from "../channels/channel.ts";
import { deliver, queueAside } from "../channels/delivery.ts";
import { type Answer, inDialect } from "../commands/command.ts";
import type { Services } from "../services.ts";
import { noteProfile, type Profile } from "../store/accounts.ts";
import { ensureConversation, ensureWorkspace } from "../store/conversations.ts";
import { atomically, type Statement } from "../store/database.ts";
import { type Check, checkRate, countRate, isNewMessage } from "../store/gate.ts";
import type { Address } from "../store/outbox.ts";
import { enrolment } from "./admission.ts";
import { minuteNow, type Passage, passGate, type Refusal } from "./gate.ts";
import type { Outcome } from "./trigger.ts";

/** A message, with what its channel makes of it. */
export interface Arrival extends Address {
  message: InboundMessage;
  channel: Channel;
  origin: Origin;
}

/** A team is not named after whichever of its people wrote first. */
export function profileOf({ message, origin, sessionKey, route }: Arrival, id: string): Profile {
  return {
    name: id === origin.personId ? message.sender.name : undefined,
    address: { sessionKey, route, shared: origin.shared },
  };
}

export function placesOf({ db }: Services, { origin, sessionKey }: Arrival): Statement[] {
  return [ensureWorkspace(db, origin), ensureConversation(db, { key: sessionKey, workspaceId: origin.workspaceId })];
}

/** Admission, the checks, the sender's rate and the writes, in one round trip. */
export function enter<const Reads extends readonly Statement[]>(
  services: Services,
  arrival: Arrival,
  entry: { checks: Check[]; rate: { sender: string; most: number }; writes: Statement[]; reads: Reads },
): Promise<Passage<Reads>> {
  const { db } = services;
  const { origin, message } = arrival;
  const { dedupeKey } = message;
  const { sender, most } = entry.rate;
  const minute = minuteNow();
  const profiles = [...new Set([origin.accountId, origin.personId])].map((id) =>
    noteProfile(db, id, profileOf(arrival, id)),
  );
  const gate = {
    accountId: origin.accountId,
    dedupeKey,
    enrolment: [...enrolment(services, origin), ...profiles],
    checks: [...entry.checks, checkRate(sender, minute, most)],
  };
  const writes = [
    countRate(db, sender, minute, isNewMessage(dedupeKey)),
    ...placesOf(services, arrival),
    ...entry.writes,
  ];
  return passGate(services, gate, writes, entry.reads);
}

/** Commits `along`, and answers the message once however often it is delivered. */
export function reply(services: Services, arrival: Arrival, answer: Answer, along: Statement[]): Promise<void> {
  const { text, buttons } = typeof answer === "object" ? answer : { text: answer, buttons: undefined };
  const parts = text ? queueAside(services, arrival, `reply-to-${arrival.message.dedupeKey}`, text, buttons) : [];
  return deliver(services, arrival.sessionKey, [...along, ...parts]);
}

/** A repeat delivers nothing, since even that could start a run. */
export async function sayOnce(services: Services, address: Address, name: string, text: string): Promise<void> {
  const results = (await atomically(services.db, queueAside(services, address, name, text))) as D1Result[];
  if (results.some(({ meta }) => meta.changes > 0)) await deliver(services, address.sessionKey);
}

/** Tells the sender once for each occasion. */
export async function refuse(services: Services, arrival: Arrival, refusal: Refusal): Promise<Outcome> {
  const { channel, origin, message, sessionKey } = arrival;
  services.log.info("message.refused", { conversation: sessionKey, account: origin.accountId, reason: refusal.reason });
  // In a team, the turn that met the limit may have been a colleague's.
  if (refusal.told && origin.personId === origin.accountId) return { refusal };
  const [hearer, notice] =
    refusal.reason === "private"
      ? [sessionKey, channel.refusal(message)]
      : [origin.personId, inDialect(channel, refusal.notice)];
  await sayOnce(services, arrival, `refusal-${hearer}-${refusal.occasion}`, notice);
  return { refusal };
}
