import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { type Delivery, transformHook } from "../../transforms/hook.ts";
import { findChannel } from "../channels/index.ts";
import { inDialect } from "../commands/command.ts";
import { sayOnce } from "../intake/arrival.ts";
import { acceptTrigger } from "../intake/trigger.ts";
import { unseal } from "../sealing.ts";
import type { Services } from "../services.ts";
import { countDelivery, selectHookByToken } from "../store/hooks.ts";
import { selectWaiting } from "../store/inbox.ts";
import type { Hook } from "../store/schema/triggers.ts";
import { head, quoted } from "../text.ts";
import { digestOf } from "../tokens.ts";
import { isSigned } from "../triggers/signatures.ts";
import { WorkspaceError } from "../workspace/paths.ts";
import { type FileInfo, openWorkspace } from "../workspace/workspace.ts";
import { limitBody } from "./request.ts";

const MAX_BODY_BYTES = 1024 * 1024;
const MAX_INLINE_CHARS = 12_000;
const KEPT_PAYLOADS = 30;
const PER_HOUR = 120;
const HOUR_MS = 3_600_000;

/** The payload, or the start of a large one that has been saved as a file. */
async function payloadText(
  services: Services,
  hook: Hook,
  { event, payload, format }: Delivery,
  name: string,
): Promise<string> {
  const shown = (text: string): string => quoted(event ? `Event: ${event}\n${text}` : text, "the webhook's caller");
  if (payload.length <= MAX_INLINE_CHARS) return shown(payload);
  const path = `webhooks/${hook.id}/${name}.${format}`;
  const workspace = openWorkspace(services, hook.workspaceId);
  const [files, waiting] = await Promise.all([
    workspace.list(`webhooks/${hook.id}`),
    selectWaiting(services.db, hook.conversationKey),
  ]);
  const isUnread = (file: FileInfo): boolean => waiting.some(({ body }) => body?.text.includes(file.path));
  const others = files.filter((file) => file.path !== path && !isUnread(file));
  const outdated = others.toSorted((a, b) => b.updatedAt - a.updatedAt).slice(KEPT_PAYLOADS - 1);
  await workspace
    .commit([{ path, content: payload }, ...outdated.map((file) => ({ path: file.path, content: null }))])
    .catch((error: unknown) => {
      throw error instanceof WorkspaceError
        ? new HTTPException(413, { message: "The workspace has no room for this payload" })
        : error;
    });
  return `The whole payload is in ${path}. It begins:\n${shown(head(payload, 2000))}`;
}

/** Few senders try again, so the owner would otherwise never learn what they missed. */
async function tellOwner(services: Services, hook: Hook, occasion: string, notice: string): Promise<void> {
  const { id, conversationKey: sessionKey, route } = hook;
  const channel = findChannel(services, route.channel);
  if (channel) await sayOnce(services, { sessionKey, route }, `hook-${id}-${occasion}`, inDialect(channel, notice));
}

export function hookRoutes(services: Services): Hono {
  const { db, config } = services;
  return new Hono().post("/hooks/:token", limitBody(MAX_BODY_BYTES), async (context) => {
    const [hook] = await selectHookByToken(db, digestOf(context.req.param("token")));
    if (!hook) throw new HTTPException(404, { message: "No such webhook" });
    const { headers } = context.req.raw;
    const bytes = new Uint8Array(await context.req.arrayBuffer());
    if (
      hook.sealedSecret &&
      !isSigned(headers, bytes, unseal(config.ENCRYPTION_KEY, hook.tokenHash, hook.sealedSecret))
    ) {
      throw new HTTPException(401, { message: "Wrong or missing signature" });
    }
    const hourStart = Math.floor(Date.now() / HOUR_MS) * HOUR_MS;
    const [counted] = await countDelivery(db, hook.id, hourStart);
    if (!counted || counted.deliveries > PER_HOUR) {
      const notice = `Webhook ${hook.id} has had its ${PER_HOUR} deliveries for this hour, so I am turning more away until the next.`;
      if (counted?.deliveries === PER_HOUR + 1) await tellOwner(services, hook, `hour-${hourStart}`, notice);
      throw new HTTPException(429, { message: `At most ${PER_HOUR} deliveries an hour` });
    }

    const delivery = transformHook(headers, bytes);
    const name = digestOf(delivery.id ?? crypto.randomUUID());
    const text = `${hook.text}\n\n${await payloadText(services, hook, delivery, name)}`;
    const { conversationKey: sessionKey, accountId, workspaceId, route, askerId } = hook;
    const { wake, refusal } = await acceptTrigger(services, {
      dedupeKey: `hook-${hook.id}-${name}`,
      sessionKey,
      accountId,
      workspaceId,
      route,
      body: { kind: "user", text, trigger: `webhook ${hook.id}`, askerId: askerId ?? undefined, outside: "read" },
    });
    if (refusal) {
      const notice = `I am turning away deliveries to webhook ${hook.id}. ${refusal.notice}`;
      await tellOwner(services, hook, refusal.occasion, notice);
      throw new HTTPException(429, { message: "The webhook's owner is over a limit" });
    }
    if (wake) await services.send(wake);
    return context.json({ accepted: true }, 202);
  });
}
