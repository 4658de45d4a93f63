import { z } from "zod";
import { formatSize, KEEP_DAYS } from "../../workspace/limits.ts";
import { resolvePath } from "../../workspace/paths.ts";
import type { KeptVersion, Workspace } from "../../workspace/workspace.ts";
import { defineTool, ToolError } from "../tool.ts";
import { capRows } from "./output.ts";

function describe({ id, path, size, updatedAt }: KeptVersion): string {
  return `version ${id}: ${path}, ${formatSize(size)}, until ${new Date(updatedAt).toISOString()}`;
}

/** The newest version of each file that is gone. */
async function deletedOf(workspace: Workspace, directory: string, versions: KeptVersion[]): Promise<KeptVersion[]> {
  const newest = new Map(versions.toReversed().map((version) => [version.path, version]));
  for (const { path } of await workspace.list(directory)) newest.delete(path);
  return [...newest.values()];
}

export const restore = defineTool({
  name: "restore",
  description: `Bring back what was deleted or overwritten in the last ${KEEP_DAYS} days: a file's previous version, or the deleted files of a directory.`,
  parameters: z.object({
    path: z.string().describe("A file or directory"),
    list: z.boolean().optional().describe("Only list the versions that are kept"),
    version: z.int().optional().describe("A version from the list"),
  }),
  once: true,
  status: ({ path }) => `Restoring ${path}`,
  async run({ path: input, list, version }, workspace: Workspace) {
    const path = resolvePath(input);
    const versions = await workspace.versions(path);
    if (list) return capRows(versions.map(describe), undefined) || `No earlier version of ${input} is kept.`;
    const one = versions.find((each) => (version === undefined ? each.path === path : each.id === version));
    const chosen = one ? [one] : version === undefined ? await deletedOf(workspace, path, versions) : [];
    if (chosen.length === 0) throw new ToolError(`Nothing like that is kept for ${input}. Use list to see what is.`);
    await workspace.commit(chosen.map((each) => ({ path: each.path, content: each, expect: one ? undefined : null })));
    return capRows([`Restored ${chosen.length} file(s):`, ...chosen.map(describe)], undefined);
  },
});
