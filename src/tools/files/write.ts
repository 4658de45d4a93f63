import { z } from "zod";
import { resolvePath } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool, ToolError } from "../tool.ts";
import { filePath, inTurn } from "./shared.ts";

export const write = defineTool({
  name: "write",
  description: "Create a file or replace its contents. Parent directories are created as needed.",
  parameters: z.object({ path: filePath, content: z.string() }),
  status: ({ path }) => `Writing ${path}`,
  run: ({ path: input, content }, workspace: Workspace) =>
    inTurn(async () => {
      if (input.endsWith("/")) throw new ToolError(`${input} names a directory.`);
      const [written] = await workspace.commit([{ path: resolvePath(input), content }]);
      const old = written?.replaced;
      const size = Buffer.byteLength(content);
      const done = `Wrote ${size} bytes to ${input}.`;
      if (written && written.size > size) return `${done} The day's notes are kept there too; edit can remove one.`;
      if (!old) return done;
      // The model may have last seen an older version than the one that it replaces.
      const saved = new Date(old.updatedAt).toISOString();
      return `${done} This replaced ${old.size} bytes saved at ${saved}, which restore can bring back.`;
    }),
});
