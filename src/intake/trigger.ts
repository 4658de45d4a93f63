import type { SQL } from "drizzle-orm";
import { findChannel } from "../channels/index.ts";
import type { OutgoingEvent, Route } from "../events.ts";
import { limitsFor } from "../ledger/limits.ts";
import type { Services } from "../services.ts";
import type { Statement } from "../store/database.ts";
import type { UserBody } from "../store/entries.ts";
import { type Check, checkLimits, checkUnexpired, isNewMessage, opensAlbum } from "../store/gate.ts";
import { addToInbox, type InboxRow, selectIfWaiting } from "../store/inbox.ts";
import { countUsage } from "../store/usage.ts";
import { wakeEvent } from "../wake.ts";
import { admissionCheck } from "./admission.ts";
import { passGate, type Refusal } from "./gate.ts";

/** A wake event starts two runs: the turn's and the acknowledgement's. */
const EXECUTIONS_PER_WAKE = 2;

/** With neither, the message was a command or has been dealt with before. */
export interface Outcome {
  wake?: OutgoingEvent;
  refusal?: Refusal;
}

function limitCheck({ config }: Services, accountId: string): Check {
  return checkLimits(accountId, limitsFor(config, accountId));
}

export function allowanceChecks(services: Services, accountId: string): Check[] {
  return [checkUnexpired(accountId), limitCheck(services, accountId)];
}

type Source = Pick<Trigger, "accountId" | "workspaceId" | "route">;

/** Whether today's settings name the trigger's chat, or the one that its workspace began as. */
function isListed(services: Services, { workspaceId, route }: Source): boolean {
  const [channel = "", homeId = ""] = workspaceId.split(":");
  const blank = { channel, message: "", sessionKey: "", sender: { id: "", name: "" }, channelMeta: {} };
  return [homeId, route.destination.chatId].some(
    (chatId) => findChannel(services, channel)?.origin({ ...blank, destination: { chatId } }).listedAs,
  );
}

/** For what no person sent: the account is still admitted, and its trial has not ended. */
export function standingChecks(services: Services, source: Source): Check[] {
  const { accountId } = source;
  const listedAs = isListed(services, source) ? "member" : undefined;
  return [admissionCheck(services.config, { accountId, personId: accountId, listedAs }), checkUnexpired(accountId)];
}

/** Counts a message against its account, unless it is a redelivery. */
export function countMessage(
  { db }: Services,
  { accountId, dedupeKey }: Pick<InboxRow, "accountId" | "dedupeKey">,
  messages: number | SQL = 1,
): Statement {
  return countUsage(db, { accountId, messages, executions: EXECUTIONS_PER_WAKE }, isNewMessage(dedupeKey));
}

export function enqueue(
  services: Services,
  row: Pick<InboxRow, "dedupeKey" | "conversationKey" | "accountId" | "route" | "body"> & Partial<InboxRow>,
): Statement[] {
  const album = row.attachments?.[0]?.group;
  return [
    countMessage(services, row, album ? opensAlbum(row.conversationKey, album) : 1),
    addToInbox(services.db, row),
  ];
}

export interface Trigger {
  dedupeKey: string;
  sessionKey: string;
  accountId: string;
  workspaceId: string;
  route: Route;
  body: UserBody;
}

/**
 * Takes a message that no person sent, such as a schedule's, as far as the inbox. `along` is committed
 * just before it, also on a redelivery, but not on a refusal. Nobody is told of a refusal from here.
 */
export async function acceptTrigger(services: Services, trigger: Trigger, along: Statement[] = []): Promise<Outcome> {
  const { sessionKey, accountId, dedupeKey, route, body } = trigger;
  const passed = await passGate(
    services,
    {
      accountId,
      dedupeKey,
      enrolment: [],
      checks: [...standingChecks(services, trigger), limitCheck(services, accountId)],
    },
    [...along, ...enqueue(services, { dedupeKey, conversationKey: sessionKey, accountId, route, body })],
    [selectIfWaiting(services.db, dedupeKey)],
  );
  if (passed.refusal) return passed;
  const [[waiting]] = passed.rows;
  return { wake: waiting && wakeEvent({ key: sessionKey, parentKey: null }, { accountId, route }) };
}
