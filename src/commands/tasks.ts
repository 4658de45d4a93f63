import { atomically } from "../store/database.ts";
import { selectBackgroundTasks } from "../store/tasks.ts";
import { appendNotice } from "../store/transcript.ts";
import { asCode } from "../text.ts";
import type { Command } from "./command.ts";
import { stopConversation } from "./stop.ts";
import { typed } from "./typed.ts";

export const tasks: Command = {
  name: "tasks",
  description: "List background tasks, or cancel one",
  async run(context) {
    const { services, argument } = context;
    const { db } = services;
    const { sessionKey } = context.message;
    const running = await selectBackgroundTasks(db, sessionKey);
    const [, wanted] = /^cancel\s+(\S+)$/.exec(argument.toLowerCase()) ?? [];
    if (wanted) {
      const chosen = running.filter(({ id }) => wanted === "all" || String(id) === wanted);
      if (chosen.length === 0) return "No such task is running.";
      for (const { id, key, text } of chosen) {
        await stopConversation(services, key, sessionKey);
        // The model would otherwise go on promising its result.
        const notice = `The background task ${asCode(text, 100)} was cancelled on request.`;
        await atomically(db, [appendNotice(db, sessionKey, `task-${id}-cancelled`, notice)]);
      }
      return chosen.length === 1 ? "Cancelled 1 task." : `Cancelled ${chosen.length} tasks.`;
    }
    if (running.length === 0) return "No background task is running.";
    const lines = running.map(({ id, text }) => `- **${id}**: ${asCode(text, 100)}`);
    const cancel = typed(context, "tasks cancel");
    return `${lines.join("\n")}\n\nCancel with \`${cancel} <number>\` or \`${cancel} all\`.`;
  },
};
