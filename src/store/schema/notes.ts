import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { createdAt, serialId } from "./columns.ts";
import { workspaceId } from "./workspaces.ts";

export const notes = sqliteTable(
  "notes",
  {
    id: serialId(),
    workspaceId: workspaceId(),
    dedupeKey: text("dedupe_key").notNull().unique(),
    text: text("text").notNull(),
    /** The user's own calendar and clock when it was saved: `2027-03-12` and `09:00:00`. */
    day: text("day").notNull(),
    time: text("time").notNull(),
    /** Merged into `MEMORY.md`. Until then a note is shown to the model and never expires. */
    distilled: integer("distilled", { mode: "boolean" }).notNull().default(false),
    createdAt: createdAt(),
  },
  (table) => [
    index("notes_by_day").on(table.workspaceId, table.day),
    index("notes_fresh").on(table.workspaceId, table.id).where(sql`distilled = 0`),
    index("notes_distilled").on(table.createdAt).where(sql`distilled = 1`),
  ],
);

export type NoteRow = typeof notes.$inferSelect;
export type Note = Pick<NoteRow, "text" | "createdAt">;

/** Where a workspace's distillation stands. It has no row before its first. */
export const distillations = sqliteTable("distillations", {
  workspaceId: workspaceId().primaryKey(),
  succeededAt: integer("succeeded_at").notNull().default(0),
  /** None may start before this time: one is running, or several have failed. */
  notBefore: integer("not_before").notNull(),
  /** Since the last success. */
  attempts: integer("attempts").notNull(),
});
