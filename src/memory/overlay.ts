import type { Statement } from "../store/database.ts";
import { ancestorsOf, WorkspaceError } from "../workspace/paths.ts";
import { ConflictError, type FileChange, type FileInfo, isStored, type Workspace } from "../workspace/workspace.ts";

type Bytes = Uint8Array | string | null;

/** A file that is made when it is read, from something else and perhaps from the stored file at its path. */
export interface VirtualFile extends Omit<FileInfo, "blob"> {
  version: string;
  read(): Promise<string>;
  /**
   * What a write or a deletion comes to: a change to the stored file, and statements to commit with it.
   * `isBlind`: the writer names no version, so it may never have seen what it replaces.
   */
  change(content: Bytes, isBlind: boolean): Promise<{ content: Bytes; along: Statement[] }>;
}

export interface Layer {
  /** Its files lie directly in this top-level directory. */
  directory: string;
  covers(path: string): boolean;
  /** Its files, or only the one at `path`. `stored` resolves to the stored files in the same range. */
  find(stored: Promise<FileInfo[]>, path?: string): Promise<VirtualFile[]>;
}

/** Its `blob` is only a version, with no R2 object behind it. */
function infoOf({ path, version, size, updatedAt }: VirtualFile): FileInfo {
  return { path, blob: `virtual:${version}`, size, updatedAt };
}

function isCopy(content: FileChange["content"]): content is FileInfo {
  return content !== null && typeof content !== "string" && "blob" in content;
}

/** Shows a layer's files in a workspace, in place of any that are stored at the same paths. */
export function overlay(below: Workspace, layer: Layer): Workspace {
  async function look(path: string): Promise<{ stored?: FileInfo; virtual?: VirtualFile }> {
    const stored = below.stat(path);
    const listed = stored.then((file) => (file ? [file] : []));
    const [[file], [virtual]] = await Promise.all([listed, layer.covers(path) ? layer.find(listed, path) : []]);
    return { stored: file, virtual };
  }

  async function stat(path: string): Promise<FileInfo | undefined> {
    const { stored, virtual } = await look(path);
    return virtual ? infoOf(virtual) : stored;
  }

  const isOwn = (file: FileInfo): boolean => layer.covers(file.path) && !isStored(file);

  async function read(file: FileInfo): Promise<Uint8Array> {
    if (!isOwn(file)) return below.read(file);
    const { stored, virtual } = await look(file.path);
    if (virtual) return Buffer.from(await virtual.read());
    if (stored) return below.read(stored);
    throw new WorkspaceError(`${file.path} no longer exists.`);
  }

  async function translate(change: FileChange): Promise<{ change: FileChange; along: Statement[] }> {
    const { path, expect, content: given } = change;
    if (given !== null && (path === layer.directory || ancestorsOf(path).some(layer.covers)))
      throw new WorkspaceError(`${path} would hide what the agent keeps in ${layer.directory}/. Use another name.`);
    const { stored, virtual } = layer.covers(path) ? await look(path) : {};
    if (!virtual) {
      return { change: isCopy(given) && isOwn(given) ? { ...change, content: await read(given) } : change, along: [] };
    }
    if (expect !== undefined && expect !== infoOf(virtual).blob) throw new ConflictError(path);
    const { content, along } = await virtual.change(isCopy(given) ? await read(given) : given, expect === undefined);
    return { change: { path, content, expect: stored?.blob ?? null }, along };
  }

  return {
    ...below,
    stat,
    async list(directory) {
      const stored = below.list(directory);
      if (directory !== "" && directory !== layer.directory) return stored;
      const [files, virtual] = await Promise.all([stored, layer.find(stored)]);
      const byPath = new Map([...files, ...virtual.map(infoOf)].map((file) => [file.path, file]));
      return [...byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
    },
    read,
    stream: async (file) => (isOwn(file) ? new Blob([await read(file)]).stream() : below.stream(file)),
    async commit(changes, along = []) {
      const translated = await Promise.all(changes.map(translate));
      const written = await below.commit(
        translated.map(({ change }) => change),
        [...along, ...translated.flatMap((each) => each.along)],
      );
      const paths = changes.filter(({ content }) => content !== null).map(({ path }) => path);
      const byPath = new Map(written.map((file) => [file.path, file]));
      const files = await Promise.all(paths.map((path) => (layer.covers(path) ? stat(path) : byPath.get(path))));
      return files.filter((file) => file !== undefined);
    },
  };
}
