import type { BatchResponse } from "drizzle-orm/batch";
import type { Config } from "../config/index.ts";
import { BLOCKED_NOTICE, EXPIRED_NOTICE, limitNotice, limitsFor } from "../ledger/limits.ts";
import type { Services } from "../services.ts";
import { type Statement, writeThenRead } from "../store/database.ts";
import { type Check, firstObjection, guardGate, isGateShut, selectObjection } from "../store/gate.ts";
import { dayOf, selectStoppedBy } from "../store/usage.ts";
import { whyNotAdmitted } from "./admission.ts";

const MINUTE_MS = 60_000;

export const minuteNow = (): number => Math.floor(Date.now() / MINUTE_MS);

export interface Refusal {
  reason: "private" | "full" | "blocked" | "expired" | "rate" | "limit";
  /** For the person, in Markdown. */
  notice: string;
  /** When trying again can help. */
  resetsAt?: number;
  /** The same for as long as the notice would be a repeat. */
  occasion: string;
  /** The account has heard this from the turn that the limit ended. */
  told?: boolean;
}

export interface Gate {
  accountId: string;
  dedupeKey: string;
  /** Committed whatever the checks then say. */
  enrolment: Statement[];
  checks: Check[];
}

export type Passage<Reads extends readonly Statement[]> =
  { refusal: Refusal } | { refusal?: undefined; rows: BatchResponse<Reads> };

const NOTICES = {
  private: "This assistant is private. Ask its owner for an invitation.",
  full: "Sorry, the free trial is full at the moment. Places open as other trials end, so please try again in a few days.",
  blocked: BLOCKED_NOTICE,
  expired: EXPIRED_NOTICE,
};

function refusalFor(config: Config, accountId: string, objection: string): Refusal {
  const now = Date.now();
  const limit = limitsFor(config, accountId).find(({ name }) => name === objection);
  if (limit) {
    const { name, resetsAt } = limit;
    return { reason: "limit", notice: limitNotice(limit), resetsAt, occasion: `${name}-${resetsAt}` };
  }
  const minute = minuteNow();
  if (objection === "rate") {
    const resetsAt = (minute + 1) * MINUTE_MS;
    const notice = `That is too many messages at once, so I am skipping this one and any more until the limit resets in ${Math.ceil((resetsAt - now) / 1000)} s. Please send them again then.`;
    return { reason: "rate", notice, resetsAt, occasion: `rate-${resetsAt}` };
  }
  if (objection === "blocked" || objection === "expired") {
    return { reason: objection, notice: NOTICES[objection], occasion: `${objection}-${dayOf(now)}` };
  }
  const reason = whyNotAdmitted(config);
  return { reason, notice: NOTICES[reason], occasion: `${reason}-${minute}` };
}

/**
 * Commits `writes` only if every check passes, in one round trip, so that a burst cannot slip between
 * a check and its count. A refusal takes a second trip, to learn its reason.
 */
export async function passGate<const Reads extends readonly Statement[]>(
  services: Services,
  gate: Gate,
  writes: Statement[],
  reads: Reads,
): Promise<Passage<Reads>> {
  const { db, config } = services;
  const objection = firstObjection(gate.dedupeKey, gate.checks);
  try {
    return { rows: await writeThenRead(db, [...gate.enrolment, guardGate(db, objection), ...writes], reads) };
  } catch (error) {
    if (!isGateShut(error)) throw error;
  }
  const [[found], [stoppedBy]] = await writeThenRead(db, gate.enrolment, [
    selectObjection(db, objection),
    selectStoppedBy(db, gate.accountId),
  ]);
  // The objection was lifted between the two trips.
  if (!found?.objection) return passGate(services, gate, writes, reads);
  return {
    refusal: { ...refusalFor(config, gate.accountId, found.objection), told: stoppedBy?.name === found.objection },
  };
}
