import { formatSize, MAX_FILE_BYTES } from "../workspace/limits.ts";
import { resolvePath, WorkspaceError } from "../workspace/paths.ts";
import { ConflictError, type FileChange, type Workspace } from "../workspace/workspace.ts";
import { inBatches } from "./batches.ts";
import type { Mark, RemoteFile, Runner } from "./runner.ts";

/** New files in folders with these names stay on the machine, as do those in virtual environments and caches. */
export const LEFT_BEHIND = [
  "node_modules",
  ".venv",
  "venv",
  "__pycache__",
  ".git",
  ".cache",
  "dist",
  "build",
  "target",
];

const MAX_NEW_FILES = 2000;
const CONFLICT_RETRIES = 2;

/** What the model should know about some files, keyed by the sentence that says it. */
export type Notes = Map<string, string[]>;

export interface Sync {
  runner: Runner;
  files: Workspace;
  notes: Notes;
}

function note({ notes }: Sync, what: string, files: { path: string }[]): void {
  if (files.length > 0) notes.set(what, [...(notes.get(what) ?? []), ...files.map(({ path }) => path.toWellFormed())]);
}

const byPath = <File extends { path: string }>(files: File[]): Map<string, File> =>
  new Map(files.map((file) => [file.path, file]));

/**
 * Before a command: brings the machine up to date, and never changes the workspace. What an earlier
 * command left unsaved stays for `pull` to find, unless `isGuarded` says that it must not.
 */
export async function push(sync: Sync, isGuarded: (path: string) => boolean): Promise<void> {
  const { runner, files } = sync;
  const [stored, directories, remote] = await Promise.all([
    files.list(""),
    files.directories(""),
    runner.survey(LEFT_BEHIND, MAX_NEW_FILES),
  ]);
  const [here, there] = [byPath(stored), byPath(remote)];
  const isCurrent = ({ path, version, state }: RemoteFile): boolean =>
    version === (here.get(path)?.blob ?? null) && (state === "same" || (state === "changed" && !isGuarded(path)));

  const outdated = remote.filter((file) => !isCurrent(file));
  note(
    sync,
    "Unsaved changes in the sandbox gave way to the workspace's version",
    outdated.filter(({ state }) => state === "changed"),
  );
  const removals = outdated.filter(({ path }) => !here.has(path));
  if (removals.length > 0)
    await runner.put(removals.map(({ path }) => ({ path, version: null, content: new Uint8Array() })));

  const stale = byPath(outdated);
  for (const batch of inBatches(stored.filter(({ path }) => !there.has(path) || stale.has(path)))) {
    const loaded = batch.map(async (file) => ({
      path: file.path,
      version: file.blob,
      content: await files.read(file),
    }));
    const failed = await runner.put(await Promise.all(loaded));
    note(
      sync,
      "Could not be written in the sandbox",
      failed.map((path) => ({ path })),
    );
  }
  if (directories.length > 0) await runner.makeDirectories(directories);
}

function isStorable(path: string): boolean {
  try {
    return resolvePath(path) === path;
  } catch {
    return false;
  }
}

/** After a command: saves what it created, changed and deleted. Safe to repeat. */
export async function pull(sync: Sync, mayChange: (path: string) => boolean): Promise<void> {
  const remote = await sync.runner.survey(LEFT_BEHIND, MAX_NEW_FILES);
  const isEmptied = remote.length > 1 && remote.every(({ state }) => state === "missing");
  const isCrowded = remote.filter(({ version }) => version === null).length > MAX_NEW_FILES;
  const hasUnsavable = remote.some(({ path, size }) => size > MAX_FILE_BYTES || !isStorable(path));

  const reasonToLeave = ({ path, size, state, version }: RemoteFile): string | undefined => {
    if (isEmptied) return "The sandbox's folder is empty, so nothing was deleted. Use bash if you mean to delete";
    // A deletion may be half of a move.
    if (isCrowded && (version === null || state === "missing"))
      return `Not saved, as there are over ${MAX_NEW_FILES} new files. Archive them, or move them to ~ or /tmp`;
    if (state === "missing" && hasUnsavable)
      return "Not deleted, as a file that may replace it cannot be saved. Use bash if you mean to delete";
    if (!isStorable(path)) return "Not saved, as the workspace cannot hold the name";
    if (size > MAX_FILE_BYTES) return `Not saved, as a file can be at most ${formatSize(MAX_FILE_BYTES)}`;
    if (!mayChange(path)) return "Not saved, as changing a persona or skill file now needs approval. Use write";
    return undefined;
  };
  const differences = Map.groupBy(
    remote.filter(({ state }) => state !== "same"),
    reasonToLeave,
  );
  for (const [reason, left] of differences) if (reason) note(sync, reason, left);

  // Deletions go first: they make room, and free names for directories.
  const { missing = [], changed = [] } = Object.groupBy(differences.get(undefined) ?? [], ({ state }) => state);
  for (const batch of [...inBatches(missing), ...inBatches(changed)]) await pullBatch(sync, batch);
}

/** A file as the command left it. With no content, it was deleted. */
interface Arrival extends Pick<RemoteFile, "path" | "version"> {
  seal: string | null;
  content: Buffer | null;
}

async function pullBatch(sync: Sync, batch: RemoteFile[]): Promise<void> {
  const wanted = batch.filter(({ state }) => state === "changed");
  const found = wanted.length > 0 ? await sync.runner.get(wanted) : undefined;
  const { arrived = [], unread = [] } = Object.groupBy(batch, ({ path }) =>
    !found || found.has(path) ? "arrived" : "unread",
  );
  note(sync, "Not saved, as it is unreadable or still being written", unread);
  const arrivals = arrived.map(({ path, version }) => ({
    path,
    version,
    seal: null,
    content: null,
    ...found?.get(path),
  }));

  for (let attempt = 0; ; attempt++) {
    try {
      // Nearly always nobody else has touched these files, so their versions are looked up only after a conflict.
      return await save(sync, attempt === 0 ? arrivals.map(uncontested) : await settle(sync.files, arrivals));
    } catch (error) {
      if (!(error instanceof WorkspaceError)) throw error;
      if (error instanceof ConflictError && attempt < CONFLICT_RETRIES) continue;
      return note(sync, `${error.message} Not saved`, arrivals);
    }
  }
}

interface Decision {
  /** The version in `mark` holds unless `change` writes a newer one. */
  mark: Mark;
  change?: FileChange;
  note: string;
}

function uncontested({ path, version, seal, content }: Arrival): Decision {
  return {
    mark: { path, version, seal },
    change: { path, content, expect: version },
    note: content ? "Saved" : "Deleted",
  };
}

/** Where both sides changed a file, the workspace keeps its own and gains the machine's beside it. */
async function settle(files: Workspace, arrivals: Arrival[]): Promise<Decision[]> {
  const stored = byPath(await files.list(""));
  const decisions: Decision[] = [];
  for (const arrival of arrivals) {
    const { path, version, seal, content } = arrival;
    const current = stored.get(path);
    if (!current || current.blob === version)
      decisions.push(uncontested({ ...arrival, version: current?.blob ?? null }));
    else if (!content) decisions.push({ mark: { path, version, seal }, note: "Kept, as someone changed it meanwhile" });
    else if (current.size === content.length && content.equals(await files.read(current)))
      decisions.push({ mark: { path, version: current.blob, seal }, note: "Saved" });
    else {
      const copy = `${path}.sandbox-${crypto.randomUUID().slice(0, 6)}`;
      decisions.push({
        // No file has this version, so the next push replaces the machine's copy.
        mark: { path, version: "superseded", seal },
        change: { path: copy, content, expect: null },
        note: "Someone else changed the file meanwhile, so the command's version is in",
      });
    }
  }
  return decisions;
}

async function save(sync: Sync, decisions: Decision[]): Promise<void> {
  const written = byPath(await sync.files.commit(decisions.flatMap(({ change }) => change ?? [])));
  await sync.runner.mark(
    decisions.map(({ mark }) => ({ ...mark, version: written.get(mark.path)?.blob ?? mark.version })),
  );
  for (const [what, some] of Map.groupBy(decisions, (decision) => decision.note))
    note(
      sync,
      what,
      some.map(({ change, mark }) => change ?? mark),
    );
}
