import { and, count, eq, ne } from "drizzle-orm";
import { atomically, type Database } from "./database.ts";
import { hooks, schedules } from "./schema/triggers.ts";

/** How many schedules and webhooks a workspace or an account has, leaving out the schedule that has `exceptKey`. */
export async function countTriggers(
  db: Database,
  holder: "workspaceId" | "accountId",
  id: string,
  exceptKey = "",
): Promise<number> {
  const counts = await atomically(db, [
    db
      .select({ count: count() })
      .from(schedules)
      .where(and(eq(schedules[holder], id), ne(schedules.dedupeKey, exceptKey))),
    db.select({ count: count() }).from(hooks).where(eq(hooks[holder], id)),
  ]);
  return counts.flat().reduce((sum, row) => sum + row.count, 0);
}
