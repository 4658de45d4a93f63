import { atomically, type Statement } from "../store/database.ts";
import { selectDirectoriesUnder, selectFiles, selectFilesUnder } from "../store/files.ts";
import { type BlobRef, expireBlobs, holdBlobs, selectVersions } from "../store/kept-blobs.ts";
import type { FileInfo, KeptVersion } from "../store/schema/files.ts";
import { newBlobKey, persistently, purge } from "./blobs.ts";
import { commitChanges, type FileChange, type Storage, type WrittenFile } from "./commit.ts";
import { KEEP_MS } from "./limits.ts";
import { WorkspaceError } from "./paths.ts";
import { recallBlob, rememberBlob } from "./recent-blobs.ts";

export { blobPrefix, isStored } from "./blobs.ts";
export { ConflictError } from "./commit.ts";
export { MAX_FILE_BYTES } from "./limits.ts";
export type { FileChange, FileInfo, KeptVersion };

/** One workspace's files. Paths are those that `resolvePath` returns. */
export interface Workspace {
  stat(path: string): Promise<FileInfo | undefined>;
  /** Every file below a directory, at any depth, sorted by path. */
  list(directory: string): Promise<FileInfo[]>;
  /** The directories, of this one and those below it, that exist even while empty. Each ends in a slash. */
  directories(directory: string): Promise<string[]>;
  read(file: FileInfo): Promise<Uint8Array>;
  stream(file: FileInfo): Promise<ReadableStream<Uint8Array>>;
  /**
   * Makes all of the changes or none, and returns the new versions of the files written. What they replace is kept.
   * `along` runs in the same transaction.
   */
  commit(changes: FileChange[], along?: Statement[]): Promise<WrittenFile[]>;
  /** The kept versions of a file, or of every file below a directory, newest first. */
  versions(path: string): Promise<KeptVersion[]>;
  /** Removes from storage, at once and for good, what `versions` lists. Current files stay. */
  erase(path: string): Promise<void>;
  /** Stores bytes without a name, for as long as a version is kept. */
  stash(content: Uint8Array): Promise<BlobRef>;
}

/** With the row's `createdAt`, commits fail once the workspace has been deleted, even if it was made anew. */
export function openWorkspace(storage: Storage, id: string, createdAt?: number): Workspace {
  const { db, bucket } = storage;

  async function open({ path, blob }: FileInfo): Promise<R2ObjectBody> {
    const object = await persistently(() => bucket.get(blob));
    if (!object) throw new WorkspaceError(`The contents of ${path} are missing from storage.`);
    return object;
  }

  return {
    stat: async (path) => (await selectFiles(db, id, [path]))[0],
    list: (directory) => selectFilesUnder(db, id, directory),
    directories: async (directory) => (await selectDirectoriesUnder(db, id, directory)).map(({ path }) => path),
    async read(file) {
      const recalled = recallBlob(file.blob);
      if (recalled) return recalled;
      const bytes = await (await open(file)).bytes();
      rememberBlob(file.blob, bytes);
      return bytes;
    },
    stream: async (file) => (await open(file)).body,
    commit: (changes, along) => commitChanges(storage, { workspaceId: id, createdAt }, changes, along),
    versions: (path) => selectVersions(db, id, path),
    async erase(path) {
      const blobs = (await selectVersions(db, id, path)).map(({ blob }) => blob);
      await purge(storage, blobs, [expireBlobs(db, blobs)]);
    },
    async stash(content) {
      const stashed = { blob: newBlobKey(id), size: content.length };
      await atomically(db, [holdBlobs(db, id, [stashed], KEEP_MS)]);
      await persistently(() => bucket.put(stashed.blob, content));
      return stashed;
    },
  };
}
