import { Cron } from "croner";
import { localTime } from "../text.ts";

/** A fault in what was asked for, in words for the model or the user. */
export class TriggerError extends Error {
  override name = "TriggerError";
}

/** A zone's canonical name. Abbreviations are refused: the runtime reads BST as Bangladesh, and EST as Panama. */
export function canonicalTimeZone(name: string): string | undefined {
  if (/^(utc|gmt)$/i.test(name)) return "UTC";
  try {
    return name.includes("/")
      ? new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone
      : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The first occurrence after `after`. When clocks go back, a wall-clock time that has already had its
 * turn (`fired`) does not get another; when they go forward, a skipped one comes as the gap ends.
 */
export function nextOccurrence(cron: string, timeZone: string, after: number, fired?: number): number | undefined {
  const isNew = (at: number): boolean => at > after && (!fired || localTime(at, timeZone) > localTime(fired, timeZone));
  const pattern = new Cron(cron, { timezone: timeZone });
  let next = pattern.nextRun(new Date(after));
  while (next && !isNew(next.getTime())) next = pattern.nextRun(next);
  return next?.getTime();
}

/** The first occurrence of a pattern that is valid and does not fire too often. */
export function firstOccurrence(cron: string, timeZone: string, now: number, minMinutes: number): number {
  let runs: number[];
  try {
    runs = new Cron(cron, { mode: "5-part", utcOffset: 0 }).nextRuns(130, new Date(now)).map((run) => run.getTime());
  } catch {
    throw new TriggerError(`"${cron}" is not a five-field cron pattern such as 0 8 * * 1-5.`);
  }
  const first = nextOccurrence(cron, timeZone, now);
  if (!first) throw new TriggerError(`"${cron}" never fires.`);
  if (runs.some((run, index) => run - (runs[index - 1] ?? 0) < minMinutes * 60_000)) {
    throw new TriggerError(`A schedule can fire at most once every ${minMinutes} minutes.`);
  }
  return first;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?$/;

export function hasOffset(time: string): boolean {
  return ISO_TIME.exec(time)?.[4] !== undefined;
}

/** An ISO 8601 time. Without an offset it is a wall-clock time in `timeZone`. */
export function parseTime(time: string, timeZone: string): number {
  const [, date, minute, second = ":00", offset] = ISO_TIME.exec(time) ?? [];
  const wallClock = `${date}T${minute}${second}`;
  // `Date` would take 30 February for 2 March.
  if (!new Date(`${wallClock}Z`).toJSON()?.startsWith(wallClock) || Number.isNaN(Date.parse(time))) {
    throw new TriggerError(`"${time}" is not an ISO 8601 time such as 2027-03-13T09:00.`);
  }
  return offset ? Date.parse(time) : Number(new Cron(wallClock, { timezone: timeZone }).nextRun(new Date(0)));
}

export function describeTime(at: number, timeZone: string): string {
  return `${localTime(at, timeZone).replace(/:00$/, "")} ${timeZone}`;
}
