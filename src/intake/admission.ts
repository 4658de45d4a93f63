import type { Origin } from "../channels/channel.ts";
import type { Config } from "../config/index.ts";
import { DAY_MS } from "../ledger/limits.ts";
import type { Services } from "../services.ts";
import { enrolListed, enrolTrial, hasExpired, selectAccountsOf } from "../store/accounts.ts";
import { type Statement, writeThenRead } from "../store/database.ts";
import { type Check, checkAdmitted, selectObjection } from "../store/gate.ts";
import type { Account, Role } from "../store/schema/accounts.ts";

export type Applicant = Pick<Origin, "accountId" | "personId" | "listedAs">;

/** `full`: in trial mode, no place is free. An expired trial keeps its role, so that it can reach its data. */
export type Standing =
  | { admitted: true; role: Role; expired: boolean; account: Account }
  | { admitted: false; reason: "private" | "full" | "blocked" };

export function trialEnd({ TRIAL_DAYS }: Config): number {
  return Date.now() + Math.round(TRIAL_DAYS * DAY_MS);
}

/** Makes or updates the applicant's account, where the settings give them one. */
export function enrolment({ db, config }: Services, { accountId, personId, listedAs }: Applicant): Statement[] {
  if (listedAs === "owner" && personId !== accountId) {
    return [enrolListed(db, accountId, "member"), enrolListed(db, personId, "owner")];
  }
  if (listedAs) return [enrolListed(db, accountId, listedAs)];
  if (config.ACCESS_MODE !== "trial") return [];
  return [enrolTrial(db, accountId, { endsAt: trialEnd(config), maxUsers: config.TRIAL_MAX_USERS })];
}

export function admissionCheck({ ACCESS_MODE }: Config, applicant: Applicant): Check {
  const unlisted = ACCESS_MODE === "trial" ? "trials" : "none";
  return checkAdmitted(applicant, applicant.listedAs ? "all" : unlisted);
}

/** The account among the rows of `selectAccountsOf`, and the role that this person has in it. */
export function roleAmong(rows: Account[], { accountId }: Applicant): { account: Account; role: Role } | undefined {
  const account = rows.find(({ id }) => id === accountId);
  return account && { account, role: rows.some(({ role }) => role === "owner") ? "owner" : account.role };
}

export function whyNotAdmitted({ ACCESS_MODE }: Config): "private" | "full" {
  return ACCESS_MODE === "trial" ? "full" : "private";
}

async function readStanding(services: Services, applicant: Applicant, first: Statement[]): Promise<Standing> {
  const { db, config } = services;
  const [[checked], rows] = await writeThenRead(db, first, [
    selectObjection(db, admissionCheck(config, applicant)),
    selectAccountsOf(db, applicant),
  ]);
  if (checked?.objection === "blocked") return { admitted: false, reason: "blocked" };
  const found = checked?.objection ? undefined : roleAmong(rows, applicant);
  if (!found) return { admitted: false, reason: whyNotAdmitted(config) };
  return { admitted: true, ...found, expired: hasExpired(found.account) };
}

/** A person's role, or why they have none, in one round trip. It starts no trial. */
export function standingOf(services: Services, applicant: Applicant): Promise<Standing> {
  return readStanding(services, applicant, applicant.listedAs ? enrolment(services, applicant) : []);
}

/** As `standingOf`, but in trial mode a newcomer gets a trial if a place is free. */
export function admit(services: Services, applicant: Applicant): Promise<Standing> {
  return readStanding(services, applicant, enrolment(services, applicant));
}
