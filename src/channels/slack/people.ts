import { z } from "zod";
import { isRefusal } from "./api.ts";
import type { Connection, Team } from "./team.ts";

const REMEMBER_MS = 10 * 60_000;
const MOST_REMEMBERED = 2000;

export interface Person {
  name: string;
  /** `unknown`: the token may not look people up. */
  standing: "member" | "guest" | "external" | "bot" | "unknown";
  homeTeamId?: string;
}

const userSchema = z.object({
  name: z.string().nullish(),
  real_name: z.string().nullish(),
  profile: z.object({ display_name: z.string().nullish(), real_name: z.string().nullish() }).optional(),
  team_id: z.string().optional(),
  enterprise_user: z.object({ enterprise_id: z.string().optional() }).optional(),
  is_bot: z.boolean().optional(),
  is_stranger: z.boolean().optional(),
  is_restricted: z.boolean().optional(),
  is_ultra_restricted: z.boolean().optional(),
});

type User = z.output<typeof userSchema>;

/** Held in memory only, so that the database has no names to erase. */
const remembered = new Map<string, { user: User; until: number }>();

async function fetchUser({ team, api }: Connection, userId: string): Promise<User | undefined> {
  const key = `${team.id}:${userId}`;
  const known = remembered.get(key);
  if (known && known.until > Date.now()) return known.user;
  try {
    const { user } = z.object({ user: userSchema }).parse(await api("users.info", { user: userId }));
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    remembered.set(key, { user, until: Date.now() + REMEMBER_MS });
    return user;
  } catch (error) {
    if (isRefusal(error, "user_not_found", "user_not_visible")) return { is_stranger: true };
    if (isRefusal(error, "missing_scope")) return undefined;
    if (known) return known.user;
    throw error;
  }
}

function standingOf(user: User, team: Team, homeTeamIds: (string | undefined)[]): Person["standing"] {
  if (user.is_bot) return "bot";
  const inOrganisation = !!team.enterpriseId && user.enterprise_user?.enterprise_id === team.enterpriseId;
  const fromElsewhere = homeTeamIds.some((id) => id && id !== team.id);
  if (user.is_stranger || (fromElsewhere && !inOrganisation)) return "external";
  return user.is_restricted || user.is_ultra_restricted ? "guest" : "member";
}

/** `statedTeamId` is the person's team according to an event. */
export async function lookUpPerson(connection: Connection, userId: string, statedTeamId?: string): Promise<Person> {
  const user = await fetchUser(connection, userId);
  if (!user) return { name: userId, standing: "unknown" };
  return {
    name: user.profile?.display_name || user.profile?.real_name || user.real_name || user.name || userId,
    standing: standingOf(user, connection.team, [user.team_id, statedTeamId]),
    homeTeamId: user.team_id,
  };
}
