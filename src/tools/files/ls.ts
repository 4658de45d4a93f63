import { z } from "zod";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool } from "../tool.ts";
import { capRows } from "./output.ts";
import { requireDirectory, resultLimit } from "./shared.ts";

export const ls = defineTool({
  name: "ls",
  description: "List a directory, dotfiles included. Directories end in a slash.",
  parameters: z.object({ path: z.string().optional(), limit: resultLimit(500) }),
  status: ({ path }) => `Listing ${path ?? "files"}`,
  async run({ path = ".", limit }, workspace: Workspace) {
    const { prefix, files, directories } = await requireDirectory(workspace, path);
    const below = [...files.map((file) => file.path), ...directories].map((each) => each.slice(prefix.length));
    const names = [...new Set(below.filter(Boolean).map((each) => each.replace(/\/.*/s, "/")))];
    const keyOf = (name: string): string => name.replace(/\/$/, "").toLowerCase();
    names.sort((a, b) => keyOf(a).localeCompare(keyOf(b)));
    return capRows(names.slice(0, limit), names.length > limit ? limit : undefined) || "(empty directory)";
  },
});
