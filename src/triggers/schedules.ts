import type { OutgoingEvent } from "../events.ts";
import { chargeChore } from "../ledger/executions.ts";
import { limitNotice } from "../ledger/limits.ts";
import type { Services } from "../services.ts";
import { addSchedule, deleteSchedule, selectSchedule, updateSchedule } from "../store/schedules.ts";
import type { Schedule } from "../store/schema/triggers.ts";
import { asCode } from "../text.ts";
import { claimRoom, type TriggerOwner } from "./owner.ts";
import {
  canonicalTimeZone,
  describeTime,
  firstOccurrence,
  hasOffset,
  nextOccurrence,
  parseTime,
  TriggerError,
} from "./times.ts";

export const SCHEDULE_CHORE = "schedules";

/** Inngest's free plan delays nothing past seven days, so a far time is reached in hops. */
const LONGEST_HOP_MS = 3 * 24 * 3_600_000;
/** A model takes a moment to make its call, so a time that has only just passed means now. */
const GRACE_MS = 60_000;

export function alarmTimeFor(nextAt: number): number {
  return Math.min(nextAt, Date.now() + LONGEST_HOP_MS);
}

export function alarmEvent(id: number, at: number): OutgoingEvent {
  return { name: "agent.heartbeat.requested", data: { chore: SCHEDULE_CHORE, subject: String(id) }, at };
}

async function payForAlarm(services: Services, accountId: string): Promise<void> {
  const usedUp = await chargeChore(services, accountId);
  if (usedUp) throw new TriggerError(limitNotice(usedUp));
}

export interface NewSchedule extends Pick<Schedule, "kind" | "text" | "dedupeKey"> {
  cron?: string;
  at?: string;
  inSeconds?: number;
  timeZone?: string | null;
  /** No person asked for it just now. It must then keep the minimum interval, or it could call itself without end. */
  unattended?: boolean;
}

function timingOf(
  { config }: Services,
  { cron, at, inSeconds, timeZone: zone, unattended }: NewSchedule,
): Pick<Schedule, "nextAt" | "timeZone"> {
  if ([cron, at, inSeconds].filter(Boolean).length !== 1)
    throw new TriggerError("Give exactly one of cron, at and inSeconds.");
  const now = Date.now();
  const timeZone = canonicalTimeZone(zone || "UTC");
  if (!timeZone) throw new TriggerError(`"${zone}" is not a time zone. Use an IANA name such as Europe/Paris.`);
  const nextAt = cron
    ? firstOccurrence(cron, timeZone, now, config.SCHEDULE_MIN_MINUTES)
    : at
      ? parseTime(at, timeZone)
      : now + (inSeconds ?? 0) * 1000;
  if (!zone && (cron || (at && !hasOffset(at)))) {
    throw new TriggerError("The user's time zone is not known. Ask them for it, and do not guess.");
  }
  if (nextAt < now - GRACE_MS)
    throw new TriggerError(`That time has passed. It is now ${describeTime(now, timeZone)}.`);
  if (unattended && !cron && nextAt < now + config.SCHEDULE_MIN_MINUTES * 60_000) {
    throw new TriggerError(`From here, an instruction must be at least ${config.SCHEDULE_MIN_MINUTES} minutes away.`);
  }
  return { nextAt, timeZone };
}

/** Safe to repeat with the same `dedupeKey`. */
export async function createSchedule(services: Services, owner: TriggerOwner, wanted: NewSchedule): Promise<Schedule> {
  const { kind, text, cron, dedupeKey } = wanted;
  const timing = timingOf(services, wanted);
  const columns = await claimRoom(services, owner, dedupeKey);
  await payForAlarm(services, columns.accountId);
  const row = {
    ...columns,
    ...timing,
    kind,
    text,
    cron,
    dedupeKey,
    alarmAt: alarmTimeFor(timing.nextAt),
    activeSince: Date.now(),
  };
  const schedule = await addSchedule(services.db, row);
  if (!schedule) throw new Error("The schedule was not stored");
  if (schedule.alarmAt) await services.send(alarmEvent(schedule.id, schedule.alarmAt));
  return schedule;
}

export type ScheduleAction = "pause" | "resume" | "cancel";

/** Returns what became of it. An alarm already under way finds the row changed and does nothing. */
export async function changeSchedule(
  services: Services,
  workspaceId: string,
  id: number,
  action: ScheduleAction,
): Promise<string> {
  const { db, send } = services;
  const [schedule] = await selectSchedule(db, id);
  if (schedule?.workspaceId !== workspaceId) throw new TriggerError(`There is no schedule ${id}.`);
  if (action === "cancel") {
    await deleteSchedule(db, id);
    return `Schedule ${id} is cancelled.`;
  }
  if (action === "pause") {
    await updateSchedule(db, id, { alarmAt: null, pausedBecause: "on request" });
    return `Schedule ${id} is paused.`;
  }
  await payForAlarm(services, schedule.accountId);
  const now = Date.now();
  const nextAt =
    (schedule.cron && !schedule.alarmAt && nextOccurrence(schedule.cron, schedule.timeZone, now)) || schedule.nextAt;
  const alarmAt = schedule.alarmAt ?? alarmTimeFor(nextAt);
  await updateSchedule(db, id, { nextAt, alarmAt, pausedBecause: null, activeSince: now });
  await send(alarmEvent(id, alarmAt));
  return `Schedule ${id} runs next at ${describeTime(Math.max(nextAt, now), schedule.timeZone)}.`;
}

/** One line of Markdown. */
export function describeSchedule({ id, kind, text, cron, nextAt, timeZone, pausedBecause }: Schedule): string {
  const state = pausedBecause ? `paused ${pausedBecause}` : `next at ${describeTime(nextAt, timeZone)}`;
  return `- **${id}**: ${kind} ${asCode(text, 200)}, ${cron ? `repeating ${asCode(cron, 100)}` : "once"}, ${state}`;
}
