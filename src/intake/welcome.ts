import type { Config } from "../config/index.ts";
import { formatAmount, formatTime, toMicros } from "../ledger/limits.ts";
import type { Account, Invitation } from "../store/schema/accounts.ts";

export function trialWelcome(config: Config, account: Account): string {
  const messages = account.dailyMessages ?? config.TRIAL_DAILY_MESSAGES;
  const spend = formatAmount("micros", account.dailyMicros ?? toMicros(config.TRIAL_DAILY_USD));
  return `Welcome to your free trial of ${config.AGENT_NAME}. You get ${messages} messages and ${spend} of model use a day, until ${formatTime(account.trialEndsAt ?? 0)}. Your data is removed ${config.TRIAL_GRACE_DAYS} days after that. /usage shows what is left, /export gives you your data, and /delete erases it.`;
}

export function invitationReply({ AGENT_NAME }: Config, redeemed: Invitation | undefined): string {
  if (!redeemed) return "This link has been used, has expired or was withdrawn. Ask for a new one.";
  return redeemed.role === "owner"
    ? `You are now the owner of ${AGENT_NAME}. Budget alerts come to this chat. Write to me to begin, or see /help.`
    : `Welcome to ${AGENT_NAME}. Your invitation is accepted. Write to me to begin, or see /help.`;
}
