import { createHash } from "node:crypto";
import type { McpServer } from "../config/mcp.ts";
import type { Services } from "../services.ts";
import { findListing, saveListing } from "../store/mcp.ts";
import type { McpListing, RemoteTool } from "../store/schema/mcp.ts";

const LIST_TIMEOUT_MS = 5000;
const FRESH_MS = 6 * 3_600_000;
const IN_MEMORY_MS = 5 * 60_000;

const inMemory = new Map<string, { tools: RemoteTool[]; until: number }>();

function keyOf({ url, token }: McpServer): string {
  return createHash("sha256").update(`${url} ${token}`).digest("hex");
}

/** A server that does not answer keeps the tools that it had, and stays stale for the heartbeat to try again. */
async function refresh({ db, log }: Services, name: string, server: McpServer, old?: McpListing): Promise<McpListing> {
  const { listRemoteTools } = await import("./client.ts");
  const listing = await listRemoteTools(server, AbortSignal.timeout(LIST_TIMEOUT_MS)).then(
    (tools) => ({ key: keyOf(server), tools, staleAt: Date.now() + FRESH_MS }),
    (error: unknown) => {
      log.warn("mcp.unreachable", { server: name, cause: log.describe(error) });
      return { key: keyOf(server), tools: old?.tools ?? [], staleAt: 0 };
    },
  );
  await saveListing(db, listing);
  inMemory.delete(listing.key);
  return listing;
}

/** From this isolate's memory, else from D1. Only the first turn ever to need a server waits for it. */
export async function toolsOfServer(services: Services, name: string, server: McpServer): Promise<RemoteTool[]> {
  const key = keyOf(server);
  const known = inMemory.get(key);
  if (known && known.until > Date.now()) return known.tools;
  const { tools } = (await findListing(services.db, key)) ?? (await refresh(services, name, server));
  inMemory.set(key, { tools, until: Date.now() + IN_MEMORY_MS });
  return tools;
}

export async function refreshStaleListings(services: Services): Promise<void> {
  const refreshIfStale = async ([name, server]: [string, McpServer]): Promise<void> => {
    const listing = await findListing(services.db, keyOf(server));
    if (!listing || listing.staleAt <= Date.now()) await refresh(services, name, server, listing);
  };
  await Promise.all(Object.entries(services.config.MCP_SERVERS).map(refreshIfStale));
}
