import { z } from "zod";
import { formatAmount } from "../ledger/limits.ts";
import { readActivity } from "../store/activity.ts";
import { asCode } from "../text.ts";
import { describeHook } from "../triggers/hooks.ts";
import { describeSchedule } from "../triggers/schedules.ts";
import { describeTime } from "../triggers/times.ts";
import { defineTool, type Toolset } from "./tool.ts";

type Activity = Awaited<ReturnType<typeof readActivity>>;

const DELIVERY: Record<string, string> = { unsent: "its reply is not sent yet", dead: "the chat refused its reply" };

/** The provider's own words stay with the operator, so a failure is given only by its kind. */
function describeTurn(turn: Activity["turns"][number], timeZone: string): string {
  const facts = [
    turn.status,
    turn.failures > 0 && `after ${turn.failures} failed run(s)`,
    turn.notice && `the user was told ${asCode(turn.notice, 200)}`,
    DELIVERY[turn.delivery ?? ""],
    formatAmount("micros", turn.micros),
  ];
  return `- ${describeTime(turn.at, timeZone)}, ${turn.trigger ?? (turn.parentKey ? "sub-agent" : "message")}: ${facts.filter(Boolean).join(", ")}`;
}

const activity = defineTool({
  name: "activity",
  description: "See this workspace's recent turns, tasks, failures and spend, and its schedules and webhooks.",
  parameters: z.object({}),
  status: () => "Checking recent activity",
  async run(_, { read, timeZone }: { read(): Promise<Activity>; timeZone: string }) {
    const { turns, schedules, hooks } = await read();
    const section = (title: string, lines: string[]): string => `${title}:\n${lines.join("\n") || "none"}`;
    return [
      section(
        "Turns, newest first",
        turns.map((turn) => describeTurn(turn, timeZone)),
      ),
      section("Schedules", schedules.map(describeSchedule)),
      section("Webhooks", hooks.map(describeHook)),
    ].join("\n\n");
  },
});

export const activityTools: Toolset = ({ services, workspace }) => [
  activity({ read: () => readActivity(services.db, workspace.id), timeZone: workspace.timeZone ?? "UTC" }),
];
