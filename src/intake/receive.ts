import type { InboundMessage } from "../channels/channel.ts";
import { sendText } from "../channels/delivery.ts";
import { channelFor } from "../channels/index.ts";
import { type Command, inDialect } from "../commands/command.ts";
import { COMMANDS, findCommand } from "../commands/index.ts";
import type { Services } from "../services.ts";
import { hasExpired, noteProfile, selectAccountsOf, updateAccount } from "../store/accounts.ts";
import { checkKnown } from "../store/gate.ts";
import { addToInbox, selectIfSeen, selectIfWaiting } from "../store/inbox.ts";
import type { Account } from "../store/schema/accounts.ts";
import { wakeEvent } from "../wake.ts";
import { admissionCheck, roleAmong } from "./admission.ts";
import { type Arrival, enter, placesOf, profileOf, refuse, reply, sayOnce } from "./arrival.ts";
import { minuteNow } from "./gate.ts";
import { isInvitationToken, redeemInvitation } from "./invitations.ts";
import { allowanceChecks, countMessage, enqueue, type Outcome } from "./trigger.ts";
import { invitationReply, trialWelcome } from "./welcome.ts";

/** Commands are counted apart from messages, so that /stop and /usage work for someone who is over the limit. */
const LEAST_COMMANDS_PER_MINUTE = 30;

/** Within Slack's three seconds. */
const TWIN_PATIENCE_MS = 1500;
const TWIN_POLL_MS = 250;

async function welcome(services: Services, arrival: Arrival, account: Account | undefined): Promise<void> {
  if (account?.role !== "trial" || account.welcomed || hasExpired(account)) return;
  const mark = updateAccount(services.db, account.id, { welcomed: true });
  const text = inDialect(arrival.channel, trialWelcome(services.config, account));
  await sendText(services, arrival, `welcome-${account.id}`, text, [mark]);
}

async function acceptInvitation(services: Services, arrival: Arrival, token: string): Promise<Outcome> {
  const { origin } = arrival;
  const redeemed = await redeemInvitation(services, token, origin);
  const text = inDialect(arrival.channel, invitationReply(services.config, redeemed));
  if (redeemed) {
    const profile = noteProfile(services.db, origin.personId, profileOf(arrival, origin.personId));
    await reply(services, arrival, text, [...placesOf(services, arrival), profile]);
  } else {
    await sayOnce(services, arrival, `dead-link-${arrival.sessionKey}-${minuteNow()}`, text);
  }
  return {};
}

/** Slack delivers a mention twice at once. If the other delivery has died instead, this one must run the command. */
async function isFinishedSoon({ db }: Services, dedupeKey: string): Promise<boolean> {
  for (let waitedMs = 0; waitedMs < TWIN_PATIENCE_MS; waitedMs += TWIN_POLL_MS) {
    await scheduler.wait(TWIN_POLL_MS);
    if ((await selectIfSeen(db, dedupeKey)).length > 0) return true;
  }
  return false;
}

async function acceptCommand(
  services: Services,
  arrival: Arrival,
  command: Command,
  argument: string,
): Promise<Outcome> {
  const { db, config } = services;
  const { message, route, origin, sessionKey } = arrival;
  const { dedupeKey } = message;
  const { accountId } = origin;
  const mark = { dedupeKey, conversationKey: sessionKey, accountId, route };
  const begun = `begun:${dedupeKey}`;
  const passed = await enter(services, arrival, {
    checks: [
      command.alwaysAllowed ? checkKnown(accountId) : admissionCheck(config, origin),
      ...(command.spends ? allowanceChecks(services, accountId) : []),
    ],
    rate: {
      sender: `${origin.personId} commands`,
      most: Math.max(LEAST_COMMANDS_PER_MINUTE, config.RATE_LIMIT_PER_MINUTE),
    },
    writes: command.spends ? [countMessage(services, { accountId, dedupeKey: begun })] : [],
    reads: [
      selectIfSeen(db, dedupeKey),
      selectIfSeen(db, begun),
      selectAccountsOf(db, origin),
      addToInbox(db, { ...mark, dedupeKey: begun }),
    ],
  });
  if (passed.refusal) return refuse(services, arrival, passed.refusal);
  const [seen, earlier, rows] = passed.rows;
  const found = roleAmong(rows, origin);
  if (seen.length > 0 || !found || (earlier.length > 0 && (await isFinishedSoon(services, dedupeKey)))) return {};

  const answer = await command.run({ services, message, route, origin, ...found, commands: COMMANDS, argument });
  // A redelivered /stop must not hit a later turn, so a command leaves its key in the inbox. /delete took its place away.
  await reply(services, arrival, answer, [...placesOf(services, arrival), addToInbox(db, mark)]);
  if (!command.alwaysAllowed) await welcome(services, arrival, found.account);
  return {};
}

async function acceptMessage(services: Services, arrival: Arrival): Promise<Outcome> {
  const { db, config } = services;
  const { message, route, origin, sessionKey } = arrival;
  const { dedupeKey, sender, attachments } = message;
  const { accountId } = origin;
  const body = {
    kind: "user" as const,
    text: message.message,
    sender: { id: sender.id, name: sender.name },
    outside: message.outside,
  };
  const passed = await enter(services, arrival, {
    checks: [admissionCheck(config, origin), ...allowanceChecks(services, accountId)],
    rate: { sender: origin.personId, most: config.RATE_LIMIT_PER_MINUTE },
    writes: enqueue(services, { dedupeKey, conversationKey: sessionKey, accountId, route, body, attachments }),
    reads: [selectIfWaiting(db, dedupeKey), selectAccountsOf(db, origin)],
  });
  if (passed.refusal) return refuse(services, arrival, passed.refusal);
  // A redelivery wakes the turn again if the message still waits: the first event may never have been sent.
  const [[waiting], rows] = passed.rows;
  await welcome(services, arrival, roleAmong(rows, origin)?.account);
  const prepare = waiting?.attachments ? waiting.id : undefined;
  return { wake: waiting && wakeEvent({ key: sessionKey, parentKey: null }, { accountId, route, prepare }) };
}

/** Deals with a message as far as the inbox. Returns the event that will wake its turn, if it needs one. */
export function accept(services: Services, message: InboundMessage): Promise<Outcome> {
  const channel = channelFor(services, message.channel);
  const { sessionKey } = message;
  const arrival = {
    message,
    channel,
    sessionKey,
    route: channel.route(message),
    origin: message.origin ?? channel.origin(message),
  };
  const token = /^(?:\/start\s+)?(\w+)$/i.exec(message.message.trim())?.[1];
  if (token && isInvitationToken(token)) return acceptInvitation(services, arrival, token);
  const found = findCommand(message.message);
  return found ? acceptCommand(services, arrival, found.command, found.argument) : acceptMessage(services, arrival);
}

/** Once this resolves the message is safe. If it throws, answer 5xx so that the channel delivers it again. */
export async function receive(services: Services, message: InboundMessage): Promise<Outcome> {
  const outcome = await accept(services, message);
  if (outcome.wake) await services.send(outcome.wake);
  return outcome;
}
