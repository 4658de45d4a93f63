import { posix } from "node:path";
import { z } from "zod";
import { mediaTypeOf } from "../../workspace/content/media-type.ts";
import { formatSize } from "../../workspace/limits.ts";
import { isStored, type Workspace } from "../../workspace/workspace.ts";
import { defineTool, ToolError } from "../tool.ts";
import { filePath, requireFile } from "./shared.ts";

export const sendFile = defineTool({
  name: "send_file",
  description: "Send a file or picture from the workspace to this conversation.",
  parameters: z.object({ path: filePath, caption: z.string().max(1000).optional() }),
  status: ({ path }) => `Sending ${path}`,
  async run({ path, caption }, workspace: Workspace) {
    const file = await requireFile(workspace, path);
    if (file.size === 0) throw new ToolError(`${path} is empty, and chats refuse empty files.`);
    const bytes = await workspace.read(file);
    // A blob outlives its name, so this version is sent even if the file changes first.
    const { blob, size } = isStored(file) ? file : await workspace.stash(bytes);
    const name = posix.basename(file.path);
    return {
      text: `${name} (${formatSize(size)}) is on its way to the conversation.`,
      files: [{ blob, size, name, mimeType: await mediaTypeOf(bytes), caption: caption || undefined }],
    };
  },
});
