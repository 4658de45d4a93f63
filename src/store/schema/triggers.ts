import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Route } from "../../events.ts";
import { createdAt, serialId } from "./columns.ts";
import { conversationKey } from "./conversations.ts";
import { workspaceId } from "./workspaces.ts";

/** Where a trigger's messages go, who pays for them and who may approve their calls. */
const triggerColumns = () => ({
  id: serialId(),
  workspaceId: workspaceId(),
  conversationKey: conversationKey(),
  accountId: text("account_id").notNull(),
  askerId: text("asker_id"),
  route: text("route", { mode: "json" }).$type<Route>().notNull(),
  text: text("text").notNull(),
  createdAt: createdAt(),
});

export const schedules = sqliteTable(
  "schedules",
  {
    ...triggerColumns(),
    dedupeKey: text("dedupe_key").notNull().unique(),
    /** A reminder's text is sent as it is. An instruction's starts a turn. */
    kind: text("kind", { enum: ["reminder", "instruction"] }).notNull(),
    /** Null for a one-off. */
    cron: text("cron"),
    timeZone: text("time_zone").notNull(),
    nextAt: integer("next_at").notNull(),
    /** When the delayed event now under way is due; null while paused. */
    alarmAt: integer("alarm_at"),
    pausedBecause: text("paused_because"),
    /** Failures count only from here, so that a resumed schedule starts afresh. */
    activeSince: integer("active_since").notNull(),
  },
  (table) => [
    index("schedules_by_workspace").on(table.workspaceId),
    index("schedules_by_account").on(table.accountId),
    index("schedules_by_conversation").on(table.conversationKey),
    index("schedules_by_alarm").on(table.alarmAt).where(sql`alarm_at IS NOT NULL`),
  ],
);

export type Schedule = typeof schedules.$inferSelect;

export const hooks = sqliteTable(
  "hooks",
  {
    ...triggerColumns(),
    tokenHash: text("token_hash").notNull().unique(),
    sealedSecret: text("sealed_secret"),
    /** Deliveries in the hour that began at `hourStart`. */
    deliveries: integer("deliveries").notNull().default(0),
    hourStart: integer("hour_start").notNull().default(0),
  },
  (table) => [
    index("hooks_by_workspace").on(table.workspaceId),
    index("hooks_by_account").on(table.accountId),
    index("hooks_by_conversation").on(table.conversationKey),
  ],
);

export type Hook = typeof hooks.$inferSelect;
