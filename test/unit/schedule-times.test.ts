import { expect, test } from "vitest";
import { describeTime, firstOccurrence, nextOccurrence, parseTime } from "../../src/triggers/times.ts";

const DENVER = "America/Denver";
const utc = (at) => new Date(at).toISOString().slice(0, 16);

/** Fires each occurrence `lateMs` after its time, as the alarm would. */
function occurrences(cron, from, count, lateMs = 500) {
  const all = [firstOccurrence(cron, DENVER, Date.parse(from), 5)];
  while (all.length < count) all.push(nextOccurrence(cron, DENVER, all.at(-1) + lateMs, all.at(-1)));
  return all.map(utc);
}

test("a daily time follows the user's clock across a change", () => {
  expect(occurrences("0 9 * * *", "2027-03-12T19:00Z", 2)).toEqual(["2027-03-13T16:00", "2027-03-14T15:00"]);
  expect(describeTime(Date.parse("2027-03-13T16:00Z"), DENVER)).toBe("2027-03-13 09:00 America/Denver");
});

test("a time in the skipped hour fires once, as the gap ends", () => {
  expect(occurrences("30 2 * * *", "2027-03-13T12:00Z", 2)).toEqual(["2027-03-14T09:00", "2027-03-15T08:30"]);
});

test.each([500, 40 * 60_000])("a time in the repeated hour fires once, %i ms late", (lateMs) => {
  expect(occurrences("30 1 * * *", "2027-11-06T12:00Z", 2, lateMs)).toEqual(["2027-11-07T07:30", "2027-11-08T08:30"]);
});

test("a frequent schedule keeps moving forward through both changes", () => {
  for (const from of ["2027-03-14T07:00Z", "2027-11-07T06:00Z"]) {
    const all = occurrences("*/15 * * * *", from, 20);
    expect(all).toEqual([...new Set(all)].sort());
  }
});

test.each([
  ["2027-03-13T09:00", "2027-03-13T16:00"],
  ["2027-07-01 09:00:00", "2027-07-01T15:00"],
  ["2027-03-13T09:00:00.000Z", "2027-03-13T09:00"],
  ["2027-03-13T09:00+02:00", "2027-03-13T07:00"],
])("reads %s", (time, expected) => {
  expect(utc(parseTime(time, DENVER))).toBe(expected);
});

test.each(["tomorrow", "03/04/2027", "2027-02-30T09:00", "2027-03-13", "2027-03-13T25:00"])("refuses %s", (time) => {
  expect(() => parseTime(time, DENVER)).toThrow("ISO 8601");
});

test.each([
  ["* * * * *", "at most once every 5"],
  ["0,2 9 1 1 *", "at most once every 5"],
  ["*/5 * * * * *", "five-field"],
  ["every day", "five-field"],
  ["0 0 30 2 *", "never fires"],
])("refuses the pattern %s", (cron, reason) => {
  expect(() => firstOccurrence(cron, DENVER, Date.parse("2027-01-05"), 5)).toThrow(reason);
});
