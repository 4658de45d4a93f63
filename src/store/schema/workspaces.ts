import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { accounts } from "./accounts.ts";
import { createdAt } from "./columns.ts";

/** What shares files and memory: one private chat or DM, or one group or channel. */
export const workspaces = sqliteTable(
  "workspaces",
  {
    id: text("id").primaryKey(),
    /** The account that first wrote here. */
    accountId: text("account_id")
      .notNull()
      .references(() => accounts.id),
    /** A group or channel, where several people speak. */
    shared: integer("shared", { mode: "boolean" }).notNull(),
    /** The person whose private workspace this is. */
    personId: text("person_id"),
    /** The private workspace of a person who owns the deployment. Only these get the owner's own machines. */
    ofOwner: integer("of_owner", { mode: "boolean" }).notNull().default(false),
    timeZone: text("time_zone"),
    /** One of the operator's models, as `provider/id`; null for the default. */
    model: text("model"),
    /**
     * Counts erasures, so that a summary begun before one is not stored after it. It starts from the clock,
     * so that a workspace made anew after `/delete` never repeats a number.
     */
    erasures: integer("erasures").notNull().default(0).$defaultFn(Date.now),
    createdAt: createdAt(),
  },
  (table) => [index("workspaces_by_account").on(table.accountId), index("workspaces_by_person").on(table.personId)],
);

export type WorkspaceRow = typeof workspaces.$inferSelect;

export const workspaceId = () =>
  text("workspace_id")
    .notNull()
    .references(() => workspaces.id, { onDelete: "cascade" });

/** Archives that `/export` offers for a while: by link, or as a stored file on its way to a chat. */
export const archives = sqliteTable(
  "archives",
  {
    /** The digest of the link's token. */
    id: text("id").primaryKey(),
    workspaceId: workspaceId(),
    blob: text("blob"),
    downloads: integer("downloads").notNull().default(0),
    expiresAt: integer("expires_at").notNull(),
  },
  (table) => [index("archives_by_workspace").on(table.workspaceId), index("archives_by_expiry").on(table.expiresAt)],
);

/** Workspaces that are gone from D1, kept here until R2 is certain to hold nothing of them. */
export const erasedWorkspaces = sqliteTable(
  "erased_workspaces",
  { id: text("id").primaryKey(), erasedAt: integer("erased_at").notNull() },
  (table) => [index("erased_workspaces_by_time").on(table.erasedAt)],
);
