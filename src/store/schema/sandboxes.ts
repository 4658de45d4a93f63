import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { createdAt } from "./columns.ts";
import { workspaceId } from "./workspaces.ts";

/** A workspace's machine at one provider, and the lock that lets one command use it at a time. */
export const sandboxes = sqliteTable(
  "sandboxes",
  {
    workspaceId: workspaceId(),
    provider: text("provider").notNull(),
    machineId: text("machine_id"),
    /** The key of the tool call that has the machine. */
    holder: text("holder").notNull(),
    heldUntil: integer("held_until").notNull(),
    /** The machine's time has been charged up to here. */
    paidUntil: integer("paid_until").notNull().default(0),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.provider] })],
);

export type SandboxRow = typeof sandboxes.$inferSelect;

/** Where each recent command was started. A disk remembers its own commands, but not once it is lost. */
export const sandboxCommands = sqliteTable(
  "sandbox_commands",
  {
    workspaceId: workspaceId(),
    callKey: text("call_key").notNull(),
    diskId: text("disk_id").notNull(),
    createdAt: createdAt(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.callKey] })],
);
