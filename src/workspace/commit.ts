import type { Services } from "../services.ts";
import { atomically, type Statement } from "../store/database.ts";
import {
  applyUpdates,
  type Commit,
  type FileUpdate,
  guardCommit,
  isObstructed,
  type Obstacle,
  selectObstacle,
} from "../store/file-updates.ts";
import { selectFiles } from "../store/files.ts";
import {
  type BlobRef,
  deleteUploadHolds,
  expireUploads,
  holdBlobs,
  keepVersions,
  trimKept,
} from "../store/kept-blobs.ts";
import type { FileInfo } from "../store/schema/files.ts";
import { blobPrefix, deleteBlobs, newBlobKey, persistently, purge } from "./blobs.ts";
import { formatSize, KEEP_MS, KEPT_PER_QUOTA, MAX_FILE_BYTES, PARALLEL_TRANSFERS, quotaOf } from "./limits.ts";
import { ancestorsOf, ROOT, resolvePath, WorkspaceError } from "./paths.ts";
import { rememberBlob } from "./recent-blobs.ts";

export type Storage = Pick<Services, "config" | "db" | "bucket">;

/** Time enough to finish an upload, or to send a file that was queued before it was replaced. */
const GRACE_MS = 3_600_000;

/** The list of changes is one D1 value, which holds 2 MB. */
const MAX_MANIFEST_BYTES = 1_900_000;

export interface FileChange extends Omit<FileUpdate, "to"> {
  /**
   * Null deletes the file. A stored file or version of this workspace gives its bytes without copying them.
   * A path that ends in a slash is a directory, which any content keeps in being while it is empty.
   */
  content: Uint8Array | string | FileInfo | null;
}

export interface WrittenFile extends FileInfo {
  /** The stored version that was at its path. */
  replaced?: FileInfo;
}

/** A file was not at the version that a change expected, and nothing was changed. */
export class ConflictError extends WorkspaceError {
  constructor(path = "the file") {
    super(`Someone else changed ${path} meanwhile, so nothing was written. Read it again.`);
  }
}

type Target = Pick<Commit, "workspaceId" | "createdAt">;

interface Upload extends BlobRef {
  content: Uint8Array | string;
}

function errorFor({ kind, subject }: Obstacle): WorkspaceError {
  const full = (limit: string): WorkspaceError =>
    new WorkspaceError(`The workspace can hold at most ${limit}, so nothing was written. Delete something first.`);
  switch (kind) {
    case "changed":
      return new ConflictError(String(subject));
    case "is-directory":
      return new WorkspaceError(`${subject} is a directory.`);
    case "is-file":
      return new WorkspaceError(`${subject} is a file, so it cannot hold other files.`);
    case "bytes":
      return full(formatSize(Number(subject)));
    case "count":
      return full(`${subject} files`);
  }
}

/** Checks all that can be checked without storage, and names the new blobs. */
function plan(config: Storage["config"], target: Target, changes: FileChange[]): [Commit, Upload[]] {
  const { workspaceId } = target;
  const uploads: Upload[] = [];
  function targetOf({ path, content }: FileChange): BlobRef | null {
    if (content === null) return null;
    if (path.endsWith("/")) return { blob: "", size: 0 };
    if (typeof content !== "string" && "blob" in content) {
      if (!content.blob.startsWith(blobPrefix(workspaceId))) throw new WorkspaceError(`${content.path} is not stored.`);
      return { blob: content.blob, size: content.size };
    }
    const fresh = { blob: newBlobKey(workspaceId), size: Buffer.byteLength(content) };
    if (fresh.size > MAX_FILE_BYTES)
      throw new WorkspaceError(`A file can be at most ${formatSize(MAX_FILE_BYTES)}, and ${path} would be larger.`);
    uploads.push({ ...fresh, content });
    return fresh;
  }

  const lastForEachPath = new Map(changes.map((change) => [change.path, change]));
  const updates = [...lastForEachPath.values()].map((change): FileUpdate => {
    const { path, expect } = change;
    if (!path) throw errorFor({ kind: "is-directory", subject: "." });
    if (resolvePath(`${ROOT}/${path}`) !== path.replace(/\/$/, ""))
      throw new WorkspaceError(`${JSON.stringify(path)} is not a valid path.`);
    return { path, expect, to: targetOf(change) };
  });
  const written = updates.filter(({ to }) => to).map(({ path }) => path);
  const parents = new Set(written.flatMap(ancestorsOf));
  const clash = written.find((path) => parents.has(path));
  if (clash) throw errorFor({ kind: "is-file", subject: clash });
  if ([updates, [...parents]].some((list) => Buffer.byteLength(JSON.stringify(list)) > MAX_MANIFEST_BYTES))
    throw new WorkspaceError(`${updates.length} changes are too many at once, so none was made. Make them in parts.`);
  return [{ ...target, updates, parents: [...parents], quota: quotaOf(config, workspaceId) }, uploads];
}

/**
 * Stores new blobs while D1 records them, so that the heartbeat finds them if no commit comes.
 * On a failure it starts no more, lets the others end, and removes them all.
 */
async function uploadAll({ db, bucket }: Storage, workspaceId: string, uploads: Upload[]): Promise<void> {
  if (uploads.length === 0) return;
  const waiting = [...uploads];
  const failures: unknown[] = [];
  const fail = (error: unknown): number => failures.push(error);
  async function work(): Promise<void> {
    while (failures.length === 0) {
      const upload = waiting.pop();
      if (!upload) return;
      await persistently(() => bucket.put(upload.blob, upload.content)).catch(fail);
    }
  }
  await Promise.all([
    atomically(db, [holdBlobs(db, workspaceId, uploads, GRACE_MS)]).catch(fail),
    ...Array.from({ length: PARALLEL_TRANSFERS }, work),
  ]);
  if (failures.length === 0) return;
  const started = uploads.slice(waiting.length).map(({ blob }) => blob);
  await deleteBlobs(bucket, started);
  throw failures[0];
}

/** Waits twice, however many files change: for the new blobs to be stored, and for the batch that names them. */
export async function commitChanges(
  storage: Storage,
  target: Target,
  changes: FileChange[],
  along: Statement[] = [],
): Promise<WrittenFile[]> {
  if (changes.length + along.length === 0) return [];
  const { config, db } = storage;
  const { workspaceId } = target;
  const [commit, uploads] = plan(config, target, changes);
  await uploadAll(storage, workspaceId, uploads);
  const fresh = uploads.map(({ blob }) => blob);
  const paths = commit.updates.map(({ path }) => path);
  const updatedAt = Date.now();
  const written = commit.updates.flatMap(({ path, to }) => (to?.blob ? [{ path, ...to, updatedAt }] : []));
  try {
    const [before] = await atomically(db, [
      selectFiles(db, workspaceId, paths),
      guardCommit(db, commit),
      ...along,
      keepVersions(db, workspaceId, { paths, except: written.map(({ blob }) => blob), forMs: KEEP_MS }),
      ...applyUpdates(db, commit, updatedAt),
      deleteUploadHolds(db, fresh),
      trimKept(db, workspaceId, quotaOf(config, workspaceId, KEPT_PER_QUOTA), updatedAt + GRACE_MS),
    ]);
    for (const { blob, content } of uploads) rememberBlob(blob, content);
    const replaced = new Map(before.map((file) => [file.path, file]));
    return written.map((file) => ({ ...file, replaced: replaced.get(file.path) }));
  } catch (error) {
    const [obstacle] = isObstructed(error) ? await selectObstacle(db, commit) : [];
    const purged = await purge(storage, fresh, [expireUploads(db, fresh)]);
    // Only the commit can have given the new blobs a name, so it took effect and its answer was lost.
    if (purged.length < fresh.length) return written;
    if (!isObstructed(error)) throw error;
    throw obstacle ? errorFor(obstacle) : new ConflictError();
  }
}
