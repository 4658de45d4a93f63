import { lookUpPerson } from "./people.ts";
import type { Connection } from "./team.ts";

const MAX_NAMES = 30;

export const MENTION = /<@(\w+)>/g;

export function mentionedIn(text: string): string[] {
  return [...text.matchAll(MENTION)].map(([, id = ""]) => id);
}

/** Someone who cannot be looked up goes by their id. */
export async function namesOf(connection: Connection, userIds: string[]): Promise<Map<string, string>> {
  const wanted = [...new Set(userIds)].slice(0, MAX_NAMES);
  const people = await Promise.all(wanted.map((id) => lookUpPerson(connection, id).catch(() => undefined)));
  return new Map(wanted.map((id, index) => [id, people[index]?.name ?? id]));
}

export function withNames(text: string, names: Map<string, string>): string {
  return text.replace(MENTION, (_, id: string) => `@${(names.get(id) ?? id).replace(/[\s[\]"]+/g, " ")}`);
}
