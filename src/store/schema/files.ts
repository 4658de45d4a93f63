import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { createdAt, serialId } from "./columns.ts";
import { workspaceId } from "./workspaces.ts";

/**
 * The names of a workspace's files. Their bytes are R2 objects that are written once and never changed.
 * A directory exists while it holds something, or by a row whose path ends in a slash and whose blob is empty.
 */
export const files = sqliteTable(
  "files",
  {
    workspaceId: workspaceId(),
    path: text("path").notNull(),
    /** The R2 key. Every write gets a new one, so it is also the file's version. Copies share it. */
    blob: text("blob").notNull(),
    size: integer("size").notNull(),
    updatedAt: integer("updated_at").notNull(),
  },
  (table) => [primaryKey({ columns: [table.workspaceId, table.path] }), index("files_by_blob").on(table.blob)],
);

export type FileInfo = Omit<typeof files.$inferSelect, "workspaceId">;

/** Holds a blob until a time. A blob is named here as it is uploaded, so one whose commit never comes is found. */
export const keptBlobs = sqliteTable(
  "kept_blobs",
  {
    id: serialId(),
    workspaceId: workspaceId(),
    /** The file that this is an earlier version of. Null for a blob that has no name, or none yet. */
    path: text("path"),
    blob: text("blob").notNull(),
    size: integer("size").notNull(),
    createdAt: createdAt(),
    expiresAt: integer("expires_at").notNull(),
  },
  (table) => [
    index("kept_blobs_by_path").on(table.workspaceId, table.path),
    index("kept_blobs_by_blob").on(table.blob),
    index("kept_blobs_by_expiry").on(table.expiresAt),
  ],
);

/** A deleted or overwritten version. `updatedAt` is when it was replaced. */
export interface KeptVersion extends FileInfo {
  id: number;
}
