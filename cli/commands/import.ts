import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { multiselect } from "@clack/prompts";
import { z } from "zod";
import { MEMORY_FILE, PERSONA_FILES, USER_FILE } from "../../src/memory/paths.ts";
import { importOutcomeSchema } from "../../src/setup/report.ts";
import { MAX_FILE_BYTES } from "../../src/workspace/limits.ts";
import { type Api, ApiError, connect, persistently, type Target } from "../api.ts";
import { answer, isAttended } from "../terminal.ts";

interface ImportOptions extends Target {
  account: string;
  overwrite?: boolean;
}

const LANDMARKS = [...PERSONA_FILES, USER_FILE, MEMORY_FILE];

const answerSchema = z.object({ outcome: importOutcomeSchema });

/** Utah's checkout and OpenClaw's home keep the workspace one level down, beside keys that must stay behind. */
function findWorkspace(folder: string): string {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder.`);
  const isWorkspace = (path: string): boolean => LANDMARKS.some((name) => existsSync(join(path, name)));
  const found = [join(folder, "workspace"), folder].find(isWorkspace);
  if (!found) throw new Error(`${folder} does not look like a workspace: it has none of ${LANDMARKS.join(", ")}.`);
  return found;
}

function reasonToSkip(entry: Dirent, path: string): string | undefined {
  if (entry.name.startsWith(".") && entry.name !== ".gitignore") return "hidden, so it may hold secrets";
  if (entry.name === "node_modules") return "installed packages";
  if (path === "sessions" && entry.isDirectory()) return "the other agent's transcripts";
  return entry.isFile() || entry.isDirectory() ? undefined : "a link or a special file";
}

function* walk(root: string, directory = ""): Generator<{ path: string; skip?: string }> {
  for (const entry of readdirSync(join(root, directory), { withFileTypes: true })) {
    const path = directory + entry.name;
    const skip = reasonToSkip(entry, path);
    if (entry.isDirectory() && !skip) yield* walk(root, `${path}/`);
    else yield { path, skip };
  }
}

/** Returns the outcome, or why this one file cannot be copied. */
async function copy(api: Api, root: string, path: string, account: string, overwrite: boolean): Promise<string> {
  if (statSync(join(root, path)).size > MAX_FILE_BYTES) return `A file can be at most ${MAX_FILE_BYTES / 2 ** 20} MB.`;
  // With `./`, a file named `~` is only a file.
  const query = new URLSearchParams({ account, path: `./${path}`, overwrite: String(overwrite) });
  const init = { method: "PUT", body: readFileSync(join(root, path)) };
  try {
    return answerSchema.parse(await (await persistently(() => api.request(`/import?${query}`, init))).json()).outcome;
  } catch (error) {
    if (error instanceof ApiError && error.status === 422) return error.message;
    throw error;
  }
}

export async function importFolder(
  folder: string,
  { url, env, account, overwrite = false }: ImportOptions,
): Promise<void> {
  const root = findWorkspace(folder);
  const api = connect(url, env);
  console.log(`Copying ${root} to ${account} at ${api.url} …`);
  const outcomes = new Map<string, string>();
  const pathsThat = (wanted: string): string[] =>
    [...outcomes].flatMap(([path, got]) => (got === wanted ? [path] : []));

  for (const { path, skip } of walk(root)) {
    if (skip) console.log(`Skipped ${path}: ${skip}.`);
    else outcomes.set(path, await copy(api, root, path, account, overwrite));
  }
  if (isAttended() && pathsThat("differs").length > 0) {
    const options = pathsThat("differs").map((value) => ({ value }));
    const message = "The workspace has other versions of these. Overwrite which?";
    for (const path of await answer(multiselect({ message, options, required: false })))
      outcomes.set(path, await copy(api, root, path, account, true));
  }

  const left = [...outcomes].filter(([, outcome]) => outcome !== "copied" && outcome !== "same");
  for (const [path, outcome] of left) {
    const why = outcome === "differs" ? "The workspace has another version; --overwrite replaces it." : outcome;
    console.log(`Not copied: ${path}. ${why}`);
  }
  console.log(
    `${pathsThat("copied").length} copied, ${pathsThat("same").length} already there, ${left.length} not copied.`,
  );
  if (left.length > 0) process.exitCode = 1;
}
