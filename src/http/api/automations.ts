import type { Hono } from "hono";
import { z } from "zod";
import { webSessionKey } from "../../channels/web/address.ts";
import type { Services } from "../../services.ts";
import { ensureConversation } from "../../store/conversations.ts";
import { atomically } from "../../store/database.ts";
import { selectHooks } from "../../store/hooks.ts";
import { selectSchedules } from "../../store/schedules.ts";
import { createHook, revokeHook } from "../../triggers/hooks.ts";
import type { TriggerOwner } from "../../triggers/owner.ts";
import { changeSchedule, createSchedule } from "../../triggers/schedules.ts";
import { parseInput } from "../request.ts";
import { type ApiEnv, admittedAccountOf, type Caller, workspaceOf } from "./caller.ts";
import { automationsContract } from "./contract/automations.ts";
import { implement } from "./implement.ts";

const idOf = (params: { id: string }): number => parseInput(z.object({ id: z.coerce.number().int() }), params).id;

export function automationRoutes(services: Services): Hono<ApiEnv> {
  const { db } = services;

  async function ownerOf(caller: Caller, threadId: string): Promise<TriggerOwner & { timeZone: string | null }> {
    const account = await admittedAccountOf(services, caller);
    const { id: workspaceId, timeZone } = await workspaceOf(services, caller);
    const route = { channel: "web", destination: { chatId: caller.chatId, threadId } };
    const conversationKey = webSessionKey(route);
    await atomically(db, [ensureConversation(db, { key: conversationKey, workspaceId })]);
    return { workspaceId, conversationKey, account, askerId: caller.identity.home.sender.id, route, timeZone };
  }

  return implement(automationsContract, {
    "GET /schedules": async ({ caller }) => ({ schedules: await selectSchedules(db, caller.origin.workspaceId) }),

    async "POST /schedules"({ caller, body: { conversation, ...wanted } }) {
      const { timeZone, ...owner } = await ownerOf(caller, conversation);
      return createSchedule(services, owner, { timeZone, ...wanted, dedupeKey: crypto.randomUUID() });
    },

    async "PATCH /schedules/:id"({ caller, params, body: { paused } }) {
      if (!paused) await admittedAccountOf(services, caller);
      await changeSchedule(services, caller.origin.workspaceId, idOf(params), paused ? "pause" : "resume");
    },

    async "DELETE /schedules/:id"({ caller, params }) {
      await changeSchedule(services, caller.origin.workspaceId, idOf(params), "cancel");
    },

    async "GET /webhooks"({ caller }) {
      const hooks = await selectHooks(db, caller.origin.workspaceId);
      return {
        webhooks: hooks.map((hook) => ({ ...hook, instruction: hook.text, signed: hook.sealedSecret !== null })),
      };
    },

    async "POST /webhooks"({ caller, body: { conversation, ...wanted } }) {
      return createHook(services, await ownerOf(caller, conversation), wanted);
    },

    async "DELETE /webhooks/:id"({ caller, params }) {
      await revokeHook(services, caller.origin.workspaceId, idOf(params));
    },
  });
}
