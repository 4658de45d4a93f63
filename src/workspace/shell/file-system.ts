import { posix } from "node:path";
import type { BufferEncoding, FileContent, FsStat, IFileSystem } from "just-bash/browser";
import { encodingOf, isText } from "../content/text.ts";
import { formatSize } from "../limits.ts";
import { ROOT, resolvePath, WorkspaceError } from "../paths.ts";
import { type FileInfo, isStored, type Workspace } from "../workspace.ts";
import { MAX_CHANGED_BYTES, MAX_FILES_TOUCHED, MAX_READ_BYTES, MAX_SHELL_BYTES } from "./limits.ts";
import { type DirectoryNode, directoryAt, type FileNode, newDirectory, type TreeNode, walk } from "./tree.ts";

type EncodingOption = BufferEncoding | { encoding?: BufferEncoding | null };

const NULL_DEVICE = "/dev/null";

const REASONS = {
  ENOENT: "no such file or directory",
  EEXIST: "file already exists",
  EISDIR: "illegal operation on a directory",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  EINVAL: "invalid argument",
  EACCES: `permission denied outside ${ROOT} and /tmp`,
  EPERM: "links are not supported",
};

function fail(code: keyof typeof REASONS, path: string): never {
  throw Object.assign(new Error(`${code}: ${REASONS[code]}, '${path}'`), { code });
}

function encodingIn(option?: EncodingOption): BufferEncoding {
  return (typeof option === "string" ? option : option?.encoding) ?? "utf8";
}

function absolute(path: string): string {
  return posix.resolve("/", path.normalize("NFC"));
}

/** A tree in memory, whose files are fetched when first read. It changes nothing in storage. */
export class ShellFileSystem implements IFileSystem {
  /** Commands report any failure as a missing file and carry on, so a limit or a storage fault ends the script here. */
  readonly halt = new AbortController();
  /** The encodings of the text files that were opened and are not UTF-8, by path. */
  readonly otherEncodings = new Map<string, string>();
  readonly #root: DirectoryNode;
  readonly #workspace: Workspace;
  readonly #fetched = new Map<string, Promise<Uint8Array>>();
  readonly #inodes = new WeakMap<TreeNode, number>();
  #lastInode = 0;
  readonly #used = { read: 0, changed: 0, files: 0 };

  constructor(root: DirectoryNode, workspace: Workspace) {
    this.#root = root;
    this.#workspace = workspace;
  }

  stop(error: unknown): never {
    this.halt.abort(error);
    throw error;
  }

  #use(what: "read" | "changed" | "files", amount: number): void {
    this.#used[what] += amount;
    const { read, changed, files } = this.#used;
    const excess =
      (read > MAX_READ_BYTES && `read at most ${formatSize(MAX_READ_BYTES)}`) ||
      (changed > MAX_CHANGED_BYTES && `write at most ${formatSize(MAX_CHANGED_BYTES)}`) ||
      (files > MAX_FILES_TOUCHED && `read or create at most ${MAX_FILES_TOUCHED} files`);
    if (excess) this.stop(new WorkspaceError(`One command can ${excess}.`));
  }

  #assertSize(path: string, size: number): void {
    if (size > MAX_SHELL_BYTES)
      this.stop(new WorkspaceError(`${path} is over the shell's ${formatSize(MAX_SHELL_BYTES)} for one file.`));
  }

  #find(path: string): TreeNode | undefined {
    if (path === NULL_DEVICE) return { content: Buffer.alloc(0), size: 0, mtime: 0 };
    let node: TreeNode | undefined = this.#root;
    for (const name of absolute(path).split("/").filter(Boolean))
      node = node && "children" in node ? node.children.get(name) : undefined;
    return node;
  }

  #get(path: string): TreeNode {
    return this.#find(path) ?? fail("ENOENT", path);
  }

  /** Where a name may be made or removed. Process substitution keeps its pipes in `/dev/fd`. */
  #slot(path: string): [DirectoryNode["children"], string] {
    const full = absolute(path);
    const top = [ROOT, "/tmp", "/dev/fd"].find((each) => full.startsWith(`${each}/`)) ?? fail("EACCES", path);
    try {
      resolvePath(ROOT + full.slice(top.length));
    } catch (error) {
      this.stop(error);
    }
    const parent = directoryAt(this.#root, posix.dirname(full)) ?? fail("ENOTDIR", path);
    return [parent.children, posix.basename(full)];
  }

  #put(path: string, node: TreeNode): void {
    const [children, name] = this.#slot(path);
    const old = children.get(name);
    if (old && "children" in old) fail("EISDIR", path);
    if (!old) this.#use("files", 1);
    children.set(name, node);
  }

  #fetch(file: FileInfo): Promise<Uint8Array> {
    const key = isStored(file) ? file.blob : file.path;
    let bytes = this.#fetched.get(key);
    if (!bytes) {
      this.#use("files", 1);
      this.#use("read", file.size);
      bytes = this.#workspace.read(file).catch((error: unknown) => this.stop(error));
      this.#fetched.set(key, bytes);
    }
    return bytes;
  }

  async readFileBuffer(path: string): Promise<Buffer> {
    const node = this.#get(path);
    if ("children" in node) fail("EISDIR", path);
    this.#assertSize(path, node.size);
    if (!("blob" in node.content)) return node.content.subarray(0, node.size);
    const bytes = await this.#fetch(node.content);
    const encoding = encodingOf(bytes);
    if (encoding !== "UTF-8" && isText(bytes)) this.otherEncodings.set(node.content.path, encoding);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  async readFile(path: string, option?: EncodingOption): Promise<string> {
    return (await this.readFileBuffer(path)).toString(encodingIn(option));
  }

  async #write(path: string, kept: number, content: FileContent, option?: EncodingOption): Promise<void> {
    if (path === NULL_DEVICE) return;
    const old = this.#find(path);
    const own = old && "content" in old && !("blob" in old.content) ? old.content : undefined;
    const added = typeof content === "string" ? Buffer.from(content, encodingIn(option)) : content;
    const size = kept + added.length;
    this.#assertSize(path, size);
    let buffer = kept > 0 && own && own.length >= size ? own : undefined;
    if (!buffer) {
      // Doubling keeps a thousand appends linear.
      buffer = Buffer.alloc(kept > 0 ? Math.min(size * 2, MAX_SHELL_BYTES) : size) as Buffer;
      this.#use("changed", buffer.length - (own?.length ?? 0));
      if (kept > 0) buffer.set(await this.readFileBuffer(path));
    }
    buffer.set(added, kept);
    this.#put(path, { content: buffer, size, mtime: Date.now(), mode: old?.mode });
  }

  writeFile(path: string, content: FileContent, option?: EncodingOption): Promise<void> {
    return this.#write(path, 0, content, option);
  }

  async appendFile(path: string, content: FileContent, option?: EncodingOption): Promise<void> {
    const old = this.#find(path);
    await this.#write(path, old && "size" in old ? old.size : 0, content, option);
  }

  async exists(path: string): Promise<boolean> {
    return this.#find(path) !== undefined;
  }

  async stat(path: string): Promise<FsStat> {
    const node = this.#get(path);
    const isFile = "size" in node;
    const ino = this.#inodes.get(node) ?? ++this.#lastInode;
    this.#inodes.set(node, ino);
    const [mode, size] = isFile ? [node.mode ?? 0o644, node.size] : [node.mode ?? 0o755, 0];
    return {
      isFile,
      isDirectory: !isFile,
      isSymbolicLink: false,
      mode,
      size,
      mtime: new Date(node.mtime),
      dev: 1,
      ino,
    };
  }

  lstat(path: string): Promise<FsStat> {
    return this.stat(path);
  }

  async mkdir(path: string, options?: { recursive?: boolean }): Promise<void> {
    const old = this.#find(path);
    if (old && "children" in old && options?.recursive) return;
    if (old) fail("EEXIST", path);
    if (!options?.recursive) this.#get(posix.dirname(absolute(path)));
    if (path !== "/dev/fd") this.#put(path, newDirectory());
  }

  async createExclusive(path: string, { directory }: { directory?: boolean }): Promise<void> {
    if (this.#find(path)) fail("EEXIST", path);
    await (directory ? this.mkdir(path) : this.writeFile(path, ""));
  }

  async readdir(path: string): Promise<string[]> {
    const node = this.#get(path);
    return "children" in node ? [...node.children.keys()].sort() : fail("ENOTDIR", path);
  }

  async rm(path: string, options?: { recursive?: boolean; force?: boolean }): Promise<void> {
    const node = options?.force ? this.#find(path) : this.#get(path);
    if (!node) return;
    if ("children" in node && node.children.size > 0 && !options?.recursive) fail("ENOTEMPTY", path);
    const [children, name] = this.#slot(path);
    children.delete(name);
  }

  /** A stored file is copied by name. Any other needs bytes of its own. */
  async #copyFile(from: string, node: FileNode, to: string): Promise<void> {
    if ("blob" in node.content && isStored(node.content)) this.#put(to, { ...node });
    else await this.writeFile(to, await this.readFileBuffer(from));
  }

  async cp(from: string, to: string, options?: { recursive?: boolean }): Promise<void> {
    const source = this.#get(from);
    if ("children" in source && !options?.recursive) fail("EISDIR", from);
    if (`${absolute(to)}/`.startsWith(`${absolute(from)}/`)) fail("EINVAL", to);
    for (const [path, node] of [...walk(source, ".")]) {
      if ("children" in node) await this.mkdir(posix.join(to, path), options);
      else await this.#copyFile(posix.join(from, path), node, posix.join(to, path));
    }
  }

  async mv(from: string, to: string): Promise<void> {
    this.#get(from);
    if (absolute(from) === absolute(to)) return;
    this.#slot(from);
    await this.cp(from, to, { recursive: true });
    await this.rm(from, { recursive: true });
  }

  resolvePath(base: string, path: string): string {
    return posix.resolve("/", base, path);
  }

  getAllPaths(): string[] {
    return [...walk(this.#root, "/")].map(([path]) => path);
  }

  async chmod(path: string, mode: number): Promise<void> {
    this.#get(path).mode = mode;
  }

  async utimes(path: string, _accessed: Date, modified: Date): Promise<void> {
    this.#get(path).mtime = modified.getTime();
  }

  async realpath(path: string): Promise<string> {
    this.#get(path);
    return absolute(path);
  }

  async symlink(_target: string, path: string): Promise<void> {
    fail("EPERM", path);
  }

  async link(_existing: string, path: string): Promise<void> {
    fail("EPERM", path);
  }

  async readlink(path: string): Promise<string> {
    this.#get(path);
    fail("EINVAL", path);
  }
}
