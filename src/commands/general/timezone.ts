import { selectWorkspaceOf } from "../../store/conversations.ts";
import { setPreference } from "../../store/preferences.ts";
import { localTime } from "../../text.ts";
import { canonicalTimeZone } from "../../triggers/times.ts";
import type { Command } from "../command.ts";
import { typed } from "../typed.ts";

const REGIONS = ["Europe", "America", "Asia", "Africa", "Australia", "Pacific", "Atlantic", "Indian"];

/** A zone by its full name or its city. */
function findTimeZone(input: string): string | undefined {
  const name = input.normalize("NFD").replace(/\p{M}/gu, "").replace(/\s+/g, "_");
  return [name, ...REGIONS.map((region) => `${region}/${name}`)].map(canonicalTimeZone).find(Boolean);
}

export function describeZone(timeZone: string | null): string {
  return `\`${timeZone ?? "UTC"}\`, where it is ${localTime(Date.now(), timeZone).slice(11, 16)}`;
}

export const timezone: Command = {
  name: "timezone",
  description: "Show or set the time zone",
  async run(context) {
    const { services, message, origin, argument } = context;
    const example = `\`${typed(context, "timezone")} America/Denver\` or \`${typed(context, "timezone")} Paris\``;
    if (!argument) {
      const [workspace] = await selectWorkspaceOf(services.db, message.sessionKey);
      return `The time zone here is ${describeZone(workspace?.timeZone ?? null)}. Change it with, say, ${example}.`;
    }
    const timeZone = findTimeZone(argument);
    if (!timeZone) return `I do not know that time zone. Name it or its main city, as in ${example}.`;
    await setPreference(services.db, origin.workspaceId, { timeZone });
    return `The time zone here is now ${describeZone(timeZone)}. Existing schedules keep their own.`;
  },
};
