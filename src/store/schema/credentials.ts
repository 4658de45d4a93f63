import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { MessageData } from "../../events.ts";
import { createdAt } from "./columns.ts";
import { workspaceId } from "./workspaces.ts";

/** Who a credential speaks for. It holds no right: those are looked up when they are needed. */
export interface Identity {
  accountId: string;
  personId: string;
  /** Their private workspace. */
  workspaceId: string;
  /** Whether the settings admitted them when they signed in. If so, `home`'s channel says whether they still do. */
  wasListed: boolean;
  /** The chat that they came from. */
  home: Omit<MessageData, "message" | "sessionKey">;
}

/** One-time links, browsers' sessions and API tokens. */
export const credentials = sqliteTable(
  "credentials",
  {
    /** The secret's digest. The secret itself is stored nowhere. */
    id: text("id").primaryKey(),
    kind: text("kind", { enum: ["link", "session", "token"] }).notNull(),
    workspaceId: workspaceId(),
    identity: text("identity", { mode: "json" }).$type<Identity>().notNull(),
    label: text("label").notNull(),
    expiresAt: integer("expires_at"),
    createdAt: createdAt(),
  },
  (table) => [
    index("credentials_by_workspace").on(table.workspaceId, table.kind),
    index("credentials_expiring").on(table.expiresAt).where(sql`expires_at IS NOT NULL`),
  ],
);

export type Credential = typeof credentials.$inferSelect;
