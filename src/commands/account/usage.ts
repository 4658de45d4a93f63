import { formatAmount, formatTime, toMicros } from "../../ledger/limits.ts";
import { type LimitReport, usageOf } from "../../ledger/report.ts";
import { hasExpired } from "../../store/accounts.ts";
import { selectAccountUse } from "../../store/overview.ts";
import type { Account } from "../../store/schema/accounts.ts";
import type { Command } from "../command.ts";

function describeLimit({ title, unit, used, allowed, resetsAt }: LimitReport): string {
  const show = (amount: number): string =>
    unit === "usd" ? formatAmount("micros", toMicros(amount)) : formatAmount(unit, amount);
  return `- ${title}: ${show(used)} of ${show(allowed)} used, ${show(Math.max(0, allowed - used))} left until ${formatTime(resetsAt)}`;
}

function describeTrial(account: Account): string | undefined {
  if (account.role !== "trial" || account.trialEndsAt === null) return undefined;
  return `Your trial ${hasExpired(account) ? "ended" : "ends"} at ${formatTime(account.trialEndsAt)}.`;
}

export const usage: Command = {
  name: "usage",
  description: "Show what you have used and what is left",
  alwaysAllowed: true,
  async run({ services, account, origin, role }) {
    const [[use], limits] = await Promise.all([
      selectAccountUse(services.db, account.id),
      usageOf(services, account.id, role === "owner" && !origin.shared),
    ]);
    const { messagesToday = 0, microsToday = 0, microsThisMonth = 0 } = use ?? {};
    const who = origin.personId === account.id ? "You have" : "Your team has";
    const total = `${who} sent ${messagesToday} ${messagesToday === 1 ? "message" : "messages"} and spent ${formatAmount("micros", microsToday)} today, and spent ${formatAmount("micros", microsThisMonth)} this month.`;
    const list =
      limits.map(describeLimit).join("\n") ||
      "There is no limit of your own, only the budget that everyone here shares.";
    return [total, list, describeTrial(account)].filter(Boolean).join("\n\n");
  },
};
