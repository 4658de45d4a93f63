import type { Config } from "../config/index.ts";
import { dayOf, EVERYONE, type Limit, monthOf, TRIALS, type Unit } from "../store/usage.ts";
import { localTime } from "../text.ts";

export const DAY_MS = 24 * 3_600_000;

/** What trials together may take of each budget, so that strangers cannot lock the owner out. */
export const TRIAL_SHARE = 0.8;

// Rounded twice, or floating point would make 0.07 dollars one millionth more.
export const toMicros = (usd: number): number => Math.ceil(Math.round(usd * 1e9) / 1e3);
export const toUsd = (micros: number): number => micros / 1e6;

export function formatAmount(unit: Unit, amount: number): string {
  if (unit !== "micros") return amount.toLocaleString("en-US");
  return `$${toUsd(amount).toFixed(amount > 0 && amount < 10_000 ? 4 : 2)}`;
}

export const nextMidnight = (): number => Date.parse(dayOf(Date.now())) + DAY_MS;

export const formatTime = (time: number): string => `${localTime(time, null).slice(0, 16)} UTC`;

export interface NamedLimit extends Limit {
  /** Completes "… is used up". */
  title: string;
  resetsAt: number;
  /** For a budget of the whole deployment, or the trials' share of one. */
  setting?: "DAILY_BUDGET_USD" | "MONTHLY_BUDGET_USD" | "MONTHLY_EXECUTIONS";
}

/** Every limit that can apply to an account. Those that last longest come first, since they are the ones to report. */
export function limitsFor(config: Config, accountId: string): NamedLimit[] {
  const now = new Date();
  const today = dayOf(now.getTime());
  const day = { since: today, resetsAt: Date.parse(today) + DAY_MS };
  const month = { since: monthOf(now.getTime()), resetsAt: Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1) };

  function budget(
    setting: NonNullable<NamedLimit["setting"]>,
    what: string,
    unit: Unit,
    period: typeof day,
  ): NamedLimit[] {
    const size = unit === "micros" ? toMicros(config[setting]) : config[setting];
    const share = Math.floor(size * TRIAL_SHARE);
    const both = { setting, unit, ...period };
    return [
      { ...both, name: setting, title: `This assistant's ${what}`, scope: EVERYONE, forTrials: size, forOthers: size },
      {
        ...both,
        name: `${setting}:${TRIALS}`,
        title: `The trials' ${what}`,
        scope: TRIALS,
        forTrials: share,
        forOthers: null,
      },
    ];
  }

  const own = { scope: accountId, forOthers: null, ...day };
  return [
    ...budget("MONTHLY_BUDGET_USD", "monthly budget", "micros", month),
    ...budget("MONTHLY_EXECUTIONS", "monthly allowance of steps", "executions", month),
    {
      ...own,
      name: "messages",
      title: "Your daily limit of messages",
      unit: "messages",
      forTrials: config.TRIAL_DAILY_MESSAGES,
    },
    {
      ...own,
      name: "spend",
      title: "Your daily spending limit",
      unit: "micros",
      forTrials: toMicros(config.TRIAL_DAILY_USD),
    },
    {
      ...own,
      name: "steps",
      title: "Your daily limit of steps",
      unit: "executions",
      forTrials: config.TRIAL_DAILY_EXECUTIONS,
    },
    ...budget("DAILY_BUDGET_USD", "daily budget", "micros", day),
  ];
}

/** Pairs what the database measured with the limits that it measured against. */
export function withLimits<Measured extends { name: string }>(
  limits: NamedLimit[],
  gauges: Measured[],
): (NamedLimit & Measured)[] {
  return limits.flatMap((limit) =>
    gauges.filter(({ name }) => name === limit.name).map((gauge) => ({ ...limit, ...gauge })),
  );
}

export function limitNotice({ title, resetsAt }: NamedLimit): string {
  return `${title} is used up. It resets at ${formatTime(resetsAt)}; please write again then.`;
}

export const BLOCKED_NOTICE = "This assistant's owner has turned off your access.";

export const EXPIRED_NOTICE =
  "Your trial has ended. To carry on, ask this assistant's owner for an invitation. /export and /delete still work.";

export function shortfallNotice({ title, resetsAt }: NamedLimit): string {
  return `${title} has too little left for this. It resets at ${formatTime(resetsAt)}.`;
}
