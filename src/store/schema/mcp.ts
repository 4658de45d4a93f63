import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

export interface RemoteTool {
  name: string;
  description: string;
  inputSchema: object;
  readOnly: boolean;
}

/** Each server's tool list as last seen, so that a turn need not ask for it. */
export const mcpServers = sqliteTable("mcp_servers", {
  /** A hash of the server's settings, so that a change of address or token starts afresh. */
  key: text("key").primaryKey(),
  tools: text("tools", { mode: "json" }).$type<RemoteTool[]>().notNull(),
  staleAt: integer("stale_at").notNull(),
});

export type McpListing = typeof mcpServers.$inferSelect;
