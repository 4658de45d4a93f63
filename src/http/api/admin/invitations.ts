import type { z } from "zod";
import { botUsername } from "../../../channels/telegram/identity.ts";
import { createInvitation } from "../../../intake/invitations.ts";
import { DAY_MS } from "../../../ledger/limits.ts";
import { publicUrl } from "../../../public-url.ts";
import type { Services } from "../../../services.ts";
import type { Invitation } from "../../../store/schema/accounts.ts";
import type { adminContract, invitationSchema } from "../contract/admin.ts";

type Create = (typeof adminContract)["POST /admin/invitations"];

export function presentInvitation(invitation: Invitation): z.output<typeof invitationSchema> {
  if (invitation.revoked) return { ...invitation, status: "revoked" };
  if (invitation.usedBy) return { ...invitation, status: "used" };
  return { ...invitation, status: invitation.expiresAt > Date.now() ? "open" : "expired" };
}

/** One token, with a link for each channel that is on. Whichever is used first uses it up. */
export async function invite(
  services: Services,
  { role, note, days }: z.output<Create["body"]>,
): Promise<z.output<Create["response"]>> {
  const [url, bot] = await Promise.all([publicUrl(services), botUsername(services)]);
  const created = await createInvitation(services, { role, note, lifetimeMs: days && days * DAY_MS });
  const { token } = created;
  const links = {
    web: `${url}/#/invitation/${token}`,
    telegram: bot && `https://t.me/${bot}?start=${token}`,
    slack: services.config.SLACK_CLIENT_ID && `${url}/slack/install?invitation=${token}`,
  };
  return { ...created, links };
}
