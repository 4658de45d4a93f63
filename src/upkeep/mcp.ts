import { refreshStaleListings } from "../mcp/listings.ts";
import type { Chore } from "./chore.ts";

export const mcpListings: Chore = {
  name: "mcp",
  sweep: (services) => refreshStaleListings(services).then(() => []),
};
