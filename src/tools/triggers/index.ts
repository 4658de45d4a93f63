import { selectHooks } from "../../store/hooks.ts";
import { adoptTimeZone, selectSchedules } from "../../store/schedules.ts";
import { createHook, revokeHook } from "../../triggers/hooks.ts";
import type { TriggerOwner } from "../../triggers/owner.ts";
import { changeSchedule, createSchedule } from "../../triggers/schedules.ts";
import type { Toolset } from "../tool.ts";
import { delegateScheduledTask, type Scheduler, schedule } from "./schedule.ts";
import { webhook } from "./webhook.ts";

export const triggerTools: Toolset = ({ services, workspace, conversation, account, turn, route }) => {
  const { db } = services;
  const conversationKey = conversation.parentKey ?? conversation.key;
  const owner: TriggerOwner = { workspaceId: workspace.id, conversationKey, account, askerId: turn.askerId, route };
  const scheduler: Scheduler = {
    async create(wanted) {
      const created = await createSchedule(services, owner, {
        ...wanted,
        unattended: wanted.kind === "instruction" && !!(turn.trigger || conversation.parentKey),
        timeZone: wanted.timeZone || workspace.timeZone,
      });
      if (wanted.timeZone) await adoptTimeZone(db, workspace.id, created.timeZone);
      return created;
    },
    list: () => selectSchedules(db, workspace.id),
    change: (id, action) => changeSchedule(services, workspace.id, id, action),
  };
  const hooks = webhook({
    create: (wanted) => createHook(services, owner, wanted),
    list: () => selectHooks(db, workspace.id),
    revoke: (id) => revokeHook(services, workspace.id, id),
  });
  return [schedule(scheduler), hooks, ...(conversation.parentKey ? [] : [delegateScheduledTask(scheduler)])];
};
