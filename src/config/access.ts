import { z } from "zod";
import { count, oneOf, secret } from "./fields.ts";

const AMOUNT = "must be an amount in US dollars, such as 0.50";
export const dollars = z.coerce.number({ error: AMOUNT }).nonnegative(AMOUNT).max(1e9, AMOUNT);

const WHOLE = "must be a whole number, 0 or more";
const countOrNone = z.coerce.number({ error: WHOLE }).int(WHOLE).nonnegative(WHOLE);

const DAYS = "must be a number of days, such as 14";
const days = z.coerce.number({ error: DAYS }).nonnegative(DAYS).max(36_500, DAYS);

export const accessSettings = {
  ADMIN_TOKEN: secret.optional(),
  ACCESS_MODE: oneOf(["private", "trial"]).default("private"),
  TRIAL_DAILY_MESSAGES: countOrNone.default(30),
  TRIAL_DAILY_USD: dollars.default(0.5),
  TRIAL_DAILY_EXECUTIONS: count.default(600),
  TRIAL_DAYS: days.default(14),
  TRIAL_GRACE_DAYS: days.default(7),
  TRIAL_MAX_USERS: countOrNone.default(100),
  DAILY_BUDGET_USD: dollars.default(20),
  MONTHLY_BUDGET_USD: dollars.default(100),
  MONTHLY_EXECUTIONS: count.default(50_000),
  RATE_LIMIT_PER_MINUTE: count.default(30),
  STEPS_PER_ACCOUNT: count.optional(),
};
