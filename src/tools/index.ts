import { activityTools } from "./activity.ts";
import { askTools } from "./ask-user.ts";
import { delegationTools } from "./delegation/index.ts";
import { fileTools } from "./files/index.ts";
import { mcpTools } from "./mcp.ts";
import { memoryTools } from "./memory/index.ts";
import { sandboxTools } from "./sandbox/index.ts";
import type { Scope, Tool, Toolset } from "./tool.ts";
import { triggerTools } from "./triggers/index.ts";
import { webTools } from "./web/index.ts";

// The order is part of every request's cached prefix.
const TOOLSETS: Toolset[] = [
  fileTools,
  sandboxTools,
  webTools,
  memoryTools,
  delegationTools,
  askTools,
  triggerTools,
  activityTools,
  mcpTools,
];

export async function toolsFor(scope: Scope): Promise<Tool[]> {
  return (await Promise.all(TOOLSETS.map(async (toolset) => toolset(scope)))).flat();
}
