import { findModel } from "../../models.ts";
import { createTask, selectBackgroundTasks, taskKey } from "../../store/tasks.ts";
import { wakeEvent } from "../../wake.ts";
import { ToolError, type Toolset } from "../tool.ts";
import { type Delegator, delegateAsyncTask, delegateTask } from "./delegate.ts";

const MAX_BACKGROUND_TASKS = { owner: 8, member: 8, trial: 2 };

export const delegationTools: Toolset = ({ services, conversation, account, route, turn, consent }) => {
  if (conversation.parentKey) return [];

  const most = MAX_BACKGROUND_TASKS[account.role];

  const create: Delegator["create"] = async ({ task, model, fork }, call, waiting) => {
    const choice = findModel(services.models, model);
    if (model && !choice) {
      throw new ToolError(`Unknown model. Choose from: ${services.models.offered.map(({ name }) => name).join(", ")}.`);
    }
    const key = taskKey(conversation.key, call.key);
    const others = waiting
      ? []
      : (await selectBackgroundTasks(services.db, conversation.key)).filter((other) => other.key !== key);
    if (others.length >= most)
      throw new ToolError(`At most ${most} background tasks can run at once. Wait for one to finish.`);
    await createTask(services.db, {
      key,
      body: {
        kind: "user",
        text: task,
        askerId: turn.askerId ?? undefined,
        outside: consent.tainted ? "relayed" : undefined,
      },
      parent: conversation,
      parentCall: waiting ? call.ref : undefined,
      accountId: account.id,
      route,
      model: choice?.name,
      forkAt: fork ? call.ref : undefined,
    });
    return key;
  };

  const wake: Delegator["wake"] = (key) => services.send(wakeEvent({ key, parentKey: conversation.key }, turn));

  return [delegateTask, delegateAsyncTask].map((tool) => tool({ create, wake }));
};
