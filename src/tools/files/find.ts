import { z } from "zod";
import { ancestorsOf } from "../../workspace/paths.ts";
import { readIgnored } from "../../workspace/search/gitignore.ts";
import { Patterns } from "../../workspace/search/patterns.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool } from "../tool.ts";
import { capRows } from "./output.ts";
import { requireDirectory, resultLimit } from "./shared.ts";

export const find = defineTool({
  name: "find",
  description: "Find files and directories by glob, such as *.md (at any depth) or src/**/*.ts. Honours .gitignore.",
  parameters: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe("Directory to search"),
    limit: resultLimit(1000),
  }),
  status: ({ pattern }) => `Finding ${pattern}`,
  async run({ pattern, path = ".", limit }, workspace: Workspace) {
    const patterns = new Patterns();
    const matches = patterns.glob(pattern.replace(/\/$/, ""), { ignoreCase: pattern === pattern.toLowerCase() });
    const listing = await requireDirectory(workspace, path);
    const { prefix } = listing;
    const isIgnored = await readIgnored(workspace, listing, patterns);
    const leaves = [...listing.files.map((file) => file.path), ...listing.directories];
    const entries = new Set(leaves.flatMap((leaf) => [...ancestorsOf(leaf).map((parent) => `${parent}/`), leaf]));
    const found = [...entries]
      .filter((entry) => entry.length > prefix.length && (entry.endsWith("/") || !pattern.endsWith("/")))
      .filter((entry) => matches(entry.slice(prefix.length).replace(/\/$/, "")) && !isIgnored(entry))
      .map((entry) => entry.slice(prefix.length))
      .sort();
    return capRows(found.slice(0, limit), found.length > limit ? limit : undefined) || "No files found.";
  },
});
