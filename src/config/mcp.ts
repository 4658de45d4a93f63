import { z } from "zod";
import { json, url } from "./fields.ts";

const server = z.strictObject({
  url,
  token: z.string().min(1).optional(),
  allow: z.enum(["owner", "members", "everyone"]).default("owner"),
});

export type McpServer = z.output<typeof server>;

export const mcpSettings = {
  MCP_SERVERS: json(
    z.record(z.string().regex(/^[a-z][a-z0-9]{0,19}$/), server),
    '{"docs":{"url":"https://mcp.example.com/mcp","token":"…","allow":"owner"}}, with short lower-case names',
  ).default({}),
};
