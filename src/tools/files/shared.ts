import { z } from "zod";
import { resolvePath } from "../../workspace/paths.ts";
import { ConflictError, type FileInfo, type Workspace } from "../../workspace/workspace.ts";
import { ToolError } from "../tool.ts";

const ATTEMPTS = 8;

export const filePath = z.string().min(1).describe("Path of the file, relative to the workspace");

export function resultLimit(fallback: number): z.ZodType<number, number | undefined> {
  return z
    .number()
    .optional()
    .describe(`Most results; default ${fallback}`)
    .transform((limit = fallback) => Math.max(1, Math.floor(limit)));
}

export async function requireFile(workspace: Workspace, input: string): Promise<FileInfo> {
  const path = resolvePath(input);
  const file = await workspace.stat(path);
  if (file) return file;
  const below = await Promise.all([workspace.list(path), workspace.directories(path)]);
  const isDirectory = !path || below.flat().length > 0;
  throw new ToolError(isDirectory ? `${input} is a directory.` : `No such file: ${input}`);
}

export interface Listing {
  /** What the paths below begin with: the directory and a slash, or nothing for the root. */
  prefix: string;
  files: FileInfo[];
  /** Those that exist even while empty, each ending in a slash. */
  directories: string[];
}

export async function requireDirectory(workspace: Workspace, input: string): Promise<Listing> {
  const path = resolvePath(input);
  const [files, directories] = await Promise.all([workspace.list(path), workspace.directories(path)]);
  if (!path || files.length + directories.length > 0) return { prefix: path && `${path}/`, files, directories };
  throw new ToolError((await workspace.stat(path)) ? `${input} is not a directory.` : `No such path: ${input}`);
}

/** Serialises a change with other writers' changes, by making it again on the newer version. */
export async function inTurn<Result>(change: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await change();
    } catch (error) {
      if (!(error instanceof ConflictError) || attempt === ATTEMPTS) throw error;
    }
  }
}
