import { eq } from "drizzle-orm";
import type { Database } from "./database.ts";
import { type McpListing, mcpServers } from "./schema/mcp.ts";

export async function findListing(db: Database, key: string): Promise<McpListing | undefined> {
  return (await db.select().from(mcpServers).where(eq(mcpServers.key, key)))[0];
}

export async function saveListing(db: Database, listing: McpListing): Promise<void> {
  await db.insert(mcpServers).values(listing).onConflictDoUpdate({ target: mcpServers.key, set: listing });
}
