import { z } from "zod";
import type { Schedule } from "../../store/schema/triggers.ts";
import { describeSchedule, type NewSchedule, type ScheduleAction } from "../../triggers/schedules.ts";
import { describeTime } from "../../triggers/times.ts";
import { defineTool, ToolError } from "../tool.ts";

export interface Scheduler {
  create(wanted: NewSchedule): Promise<Schedule>;
  list(): Promise<Schedule[]>;
  change(id: number, action: ScheduleAction): Promise<string>;
}

const text = z.string().trim().min(1).max(4000);

function confirm({ id, nextAt, timeZone }: Schedule): string {
  return `Schedule ${id} runs next at ${describeTime(nextAt, timeZone)}. Tell the user that local time and zone.`;
}

export const schedule = defineTool({
  name: "schedule",
  description:
    "Manage reminders and recurring work. To create, give a reminder or an instruction, and one of cron, at or inSeconds.",
  parameters: z.object({
    action: z.enum(["create", "list", "pause", "resume", "cancel"]),
    id: z.int().optional().describe("For pause, resume and cancel"),
    reminder: text.optional().describe("Sent to the user word for word"),
    instruction: text.optional().describe("What you are to do each time, with all the context that it needs"),
    cron: z.string().trim().max(100).optional().describe("Five fields, in local time"),
    at: z.string().optional().describe("Once, at this ISO 8601 time; local unless it has an offset"),
    inSeconds: z.int().positive().max(1e9).optional().describe("Once, this long from now"),
    timeZone: z
      .string()
      .optional()
      .describe("IANA name of the user's own zone, if none is saved. For one time elsewhere, use an offset"),
  }),
  status: () => "Checking schedules",
  traits: ({ action }) => (action === "create" || action === "resume" ? ["schedule:create", "trigger"] : []),
  async run({ action, id, reminder, instruction, ...timing }, scheduler: Scheduler, call) {
    if (action === "list")
      return (await scheduler.list()).map(describeSchedule).join("\n") || "There are no schedules.";
    if (action !== "create") {
      if (id === undefined) throw new ToolError(`Give the id of the schedule to ${action}.`);
      return scheduler.change(id, action);
    }
    const given = reminder ?? instruction;
    if (!given || (reminder && instruction)) throw new ToolError("Give either a reminder or an instruction.");
    return confirm(
      await scheduler.create({
        ...timing,
        kind: reminder ? "reminder" : "instruction",
        text: given,
        dedupeKey: call.key,
      }),
    );
  },
});

export const delegateScheduledTask = defineTool({
  name: "delegate_scheduled_task",
  description: "Do a task once at a later time, and send the user its result.",
  parameters: z.object({ task: text, scheduledFor: z.string().describe("ISO 8601 time") }),
  status: () => "Scheduling a task",
  traits: () => ["schedule:create", "trigger"],
  run: async ({ task, scheduledFor }, scheduler: Scheduler, call) =>
    confirm(await scheduler.create({ kind: "instruction", text: task, at: scheduledFor, dedupeKey: call.key })),
});
