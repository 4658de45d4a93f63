import { HTTPException } from "hono/http-exception";
import type { z } from "zod";
import { slackAccountId } from "../../../channels/slack/ids.ts";
import { OWNER_ID } from "../../../channels/web/address.ts";
import { trialEnd } from "../../../intake/admission.ts";
import { toMicros, toUsd } from "../../../ledger/limits.ts";
import type { Services } from "../../../services.ts";
import { NO_EXPIRY, selectAccount, updateAccount } from "../../../store/accounts.ts";
import { syncOwnership } from "../../../store/conversations.ts";
import { writeThenRead } from "../../../store/database.ts";
import { type AccountUse, selectAccountUse } from "../../../store/overview.ts";
import type { Account } from "../../../store/schema/accounts.ts";
import type { accountSchema, adminContract } from "../contract/admin.ts";

type Change = z.output<(typeof adminContract)["PATCH /admin/accounts/:id"]["body"]>;
type Presented = z.output<typeof accountSchema>;

export function presentAccount({ account, messagesToday, microsToday, microsThisMonth }: AccountUse): Presented {
  const dailyUsd = account.dailyMicros === null ? null : toUsd(account.dailyMicros);
  return { ...account, dailyUsd, messagesToday, usdToday: toUsd(microsToday), usdThisMonth: toUsd(microsThisMonth) };
}

function objectionTo(
  { id, role: current }: Account,
  { role = current, blocked, trialEndsAt }: Change,
): string | undefined {
  if (id === `web:${OWNER_ID}` && (blocked || role !== "owner"))
    return "This is ADMIN_TOKEN's account, which is always an owner";
  if (role === "owner" && id === slackAccountId(id.split(":")[1] ?? "")) {
    return "A whole Slack team cannot be an owner. Send one of its people an owner's invitation.";
  }
  return trialEndsAt !== undefined && role !== "trial" ? "Only a trial has an end" : undefined;
}

/** A trial that is begun or moved has its whole grace period ahead of it, and any other role keeps its data. */
function expiryAfter({ config }: Services, account: Account, change: Change): Partial<Account> {
  if (change.role && change.role !== "trial") return NO_EXPIRY;
  const endsAt = change.trialEndsAt ?? (change.role && account.role !== "trial" ? trialEnd(config) : undefined);
  return endsAt === undefined ? {} : { trialEndsAt: endsAt, expiryStep: "announce", expiryDueAt: endsAt };
}

export async function changeAccount(services: Services, id: string, change: Change): Promise<Presented> {
  const { db } = services;
  const [account] = await selectAccount(db, id);
  if (!account) throw new HTTPException(404, { message: "No such account" });
  const objection = objectionTo(account, change);
  if (objection) throw new HTTPException(400, { message: objection });

  const { role, blocked, dailyMessages, dailyUsd } = change;
  const changes = {
    ...{ id, blocked, dailyMessages, dailyMicros: dailyUsd && toMicros(dailyUsd) },
    ...(role && { role, granted: id !== `web:${OWNER_ID}` }),
    ...expiryAfter(services, account, change),
  };
  const [[changed]] = await writeThenRead(
    db,
    [updateAccount(db, id, changes), syncOwnership(db, id)],
    [selectAccountUse(db, id)],
  );
  if (!changed) throw new HTTPException(404, { message: "No such account" });
  return presentAccount(changed);
}
