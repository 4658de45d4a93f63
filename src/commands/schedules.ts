import { selectSchedules } from "../store/schedules.ts";
import { changeSchedule, describeSchedule, type ScheduleAction } from "../triggers/schedules.ts";
import { TriggerError } from "../triggers/times.ts";
import type { Command } from "./command.ts";
import { typed } from "./typed.ts";

export const schedules: Command = {
  name: "schedules",
  description: "List schedules, or pause, resume or cancel one",
  async run(context) {
    const { services, argument } = context;
    const { workspaceId } = context.origin;
    const [, action, id] = /^(pause|resume|cancel)\s+(\d+)$/.exec(argument.toLowerCase()) ?? [];
    if (action) {
      return changeSchedule(services, workspaceId, Number(id), action as ScheduleAction).catch(
        (error: unknown): string => {
          if (error instanceof TriggerError) return error.message;
          throw error;
        },
      );
    }
    const lines = (await selectSchedules(services.db, workspaceId)).map(describeSchedule);
    if (lines.length === 0) return "There are no schedules. Ask me to set one up.";
    const hint = `Change one with \`${typed(context, "schedules cancel <number>")}\`, or \`pause\` or \`resume\`.`;
    return `${lines.join("\n")}\n\n${hint}`;
  },
};
