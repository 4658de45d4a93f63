import { WorkspaceError } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const FOLDER = ".output";
const KEPT = 5;

/** Saves output that was cut, where searches pass over it. Returns a sentence that says where, or why not. */
export async function saveOutput(workspace: Workspace, key: string, output: string): Promise<string> {
  const path = `${FOLDER}/${key}.log`;
  const logs = (await workspace.list(FOLDER)).filter((file) => file.path.endsWith(".log"));
  const outdated = logs.sort((a, b) => b.updatedAt - a.updatedAt).slice(KEPT - 1);
  try {
    await workspace.commit([
      ...outdated.map((file) => ({ path: file.path, content: null })),
      ...(logs.length === 0 ? [{ path: `${FOLDER}/.gitignore`, content: "*\n" }] : []),
      { path, content: output },
    ]);
    return `All of it is in ${path}`;
  } catch (error) {
    if (error instanceof WorkspaceError) return `The rest could not be saved. ${error.message}`;
    throw error;
  }
}
