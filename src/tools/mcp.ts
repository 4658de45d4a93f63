import { createHash } from "node:crypto";
import type { McpServer } from "../config/mcp.ts";
import type { Log } from "../log.ts";
import { toolsOfServer } from "../mcp/listings.ts";
import type { RemoteTool } from "../store/schema/mcp.ts";
import { cutMiddle, quoted } from "../text.ts";
import type { Scope, Tool, Toolset } from "./tool.ts";

/** With our own, under the 128 that OpenAI allows. */
const MAX_TOOLS = 100;
const MAX_RESULT_CHARS = 50_000;

function mayUse({ allow }: McpServer, { workspace, account }: Scope): boolean {
  return allow === "everyone" || workspace.ofOwner || (allow === "members" && account.role !== "trial");
}

/** Providers take only short, plain names. One that has to change gets a hash, so that it stays unique. */
function localName(server: string, remote: string): string {
  const name = `${server}__${remote}`;
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, 55)}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

function asTool(serverName: string, server: McpServer, remote: RemoteTool, log: Log): Tool {
  const name = localName(serverName, remote.name);
  return {
    name,
    pace: remote.readOnly ? "slow" : "quick",
    once: !remote.readOnly,
    timeoutMs: 60_000,
    remote: true,
    spec: () => ({ name, description: remote.description, parameters: remote.inputSchema }),
    // The server checks the arguments against its own schema.
    prepare: (args) => ({
      status: `Using ${serverName}`,
      traits: remote.readOnly ? [] : ["mcp:write"],
      async run({ signal }) {
        const { callRemoteTool } = await import("../mcp/client.ts");
        const { text, isError } = await callRemoteTool(server, remote.name, Object(args), signal).catch(
          (error: unknown) => {
            signal.throwIfAborted();
            return { text: `The ${serverName} server failed: ${log.describe(error)}`, isError: true };
          },
        );
        return {
          text: quoted(log.redact(cutMiddle(text, MAX_RESULT_CHARS / 2)), `the ${serverName} server`),
          isError,
          outside: "read",
        };
      },
    }),
  };
}

export const mcpTools: Toolset = async (scope) => {
  const { services } = scope;
  const allowed = Object.entries(services.config.MCP_SERVERS).filter(([, server]) => mayUse(server, scope));
  const lists = allowed.map(async ([name, server]) =>
    (await toolsOfServer(services, name, server)).map((remote) => asTool(name, server, remote, services.log)),
  );
  const byName = new Map((await Promise.all(lists)).flat().map((tool) => [tool.name, tool]));
  return [...byName.values()].slice(0, MAX_TOOLS);
};
