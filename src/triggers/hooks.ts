import { randomBytes } from "node:crypto";
import { publicUrl } from "../public-url.ts";
import { seal } from "../sealing.ts";
import type { Services } from "../services.ts";
import { addHook, deleteHook } from "../store/hooks.ts";
import type { Hook } from "../store/schema/triggers.ts";
import { asCode } from "../text.ts";
import { digestOf, newToken } from "../tokens.ts";
import { claimRoom, type TriggerOwner } from "./owner.ts";
import { TriggerError } from "./times.ts";

/** The URL and the secret cannot be read back later. */
export async function createHook(
  services: Services,
  owner: TriggerOwner,
  { instruction, signed }: { instruction: string; signed?: boolean },
): Promise<{ id: number; url: string; secret?: string }> {
  const key = services.config.ENCRYPTION_KEY;
  if (signed && !key) throw new TriggerError("Signed webhooks need the operator to set ENCRYPTION_KEY.");
  const [columns, origin] = await Promise.all([claimRoom(services, owner), publicUrl(services)]);
  const token = newToken();
  const tokenHash = digestOf(token);
  // GitHub takes this form as it is, and Standard Webhooks decodes it.
  const secret = signed ? `whsec_${randomBytes(24).toString("base64")}` : undefined;
  const sealedSecret = key && secret ? seal(key, tokenHash, secret) : undefined;
  const [hook] = await addHook(services.db, { ...columns, text: instruction, tokenHash, sealedSecret });
  if (!hook) throw new Error("The webhook was not stored");
  return { id: hook.id, url: `${origin}/hooks/${token}`, secret };
}

export async function revokeHook({ db }: Services, workspaceId: string, id: number): Promise<string> {
  if ((await deleteHook(db, workspaceId, id)).length === 0) throw new TriggerError(`There is no webhook ${id}.`);
  return `Webhook ${id} is revoked.`;
}

/** One line of Markdown. */
export function describeHook({ id, text, sealedSecret }: Hook): string {
  return `- **${id}**: ${asCode(text, 200)}, ${sealedSecret ? "signed" : "unsigned"}`;
}
