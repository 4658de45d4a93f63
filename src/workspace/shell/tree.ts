import { posix } from "node:path";
import { ancestorsOf, ROOT } from "../paths.ts";
import type { FileChange, FileInfo } from "../workspace.ts";

export interface FileNode {
  /** A stored version, until the file is written. A buffer may be longer than `size`, to leave room for appends. */
  content: FileInfo | Buffer;
  size: number;
  mtime: number;
  mode?: number;
}

export interface DirectoryNode {
  children: Map<string, TreeNode>;
  mtime: number;
  mode?: number;
}

export type TreeNode = FileNode | DirectoryNode;

export function newDirectory(): DirectoryNode {
  return { children: new Map(), mtime: Date.now() };
}

/** Makes the directories along a path, as far as they are missing. Undefined if a file is in the way. */
export function directoryAt(root: DirectoryNode, path: string): DirectoryNode | undefined {
  let directory = root;
  for (const name of path.split("/").filter(Boolean)) {
    const child = directory.children.get(name) ?? newDirectory();
    if (!("children" in child)) return undefined;
    directory.children.set(name, child);
    directory = child;
  }
  return directory;
}

export function* walk(node: TreeNode, path: string): Generator<[string, TreeNode]> {
  yield [path, node];
  if ("children" in node) for (const [name, child] of node.children) yield* walk(child, posix.join(path, name));
}

/** A workspace's names as a command finds them. */
export interface Snapshot {
  files: FileInfo[];
  directories: string[];
}

export function treeOf({ files, directories }: Snapshot): DirectoryNode {
  const root = newDirectory();
  for (const path of [ROOT, "/tmp", ...directories.map((each) => `${ROOT}/${each}`)]) directoryAt(root, path);
  for (const file of files) {
    const node = { content: file, size: file.size, mtime: file.updatedAt };
    directoryAt(root, posix.dirname(`${ROOT}/${file.path}`))?.children.set(posix.basename(file.path), node);
  }
  return root;
}

/** What turns the snapshot into the tree. Each change expects the version that the command saw. */
export function changesOf(root: DirectoryNode, { files, directories }: Snapshot): FileChange[] {
  const gone = new Map(files.map((file) => [file.path, file]));
  const goneDirectories = new Set(directories);
  const changes: FileChange[] = [];
  const parents = new Set<string>();
  for (const [absolute, node] of walk(root.children.get(ROOT.slice(1)) ?? newDirectory(), ROOT)) {
    const path = absolute.slice(ROOT.length + 1);
    if ("children" in node) {
      const isKept = goneDirectories.delete(`${path}/`);
      if (path && !isKept && node.children.size === 0) changes.push({ path: `${path}/`, content: "" });
      continue;
    }
    const before = gone.get(path);
    gone.delete(path);
    if (node.content === before) continue;
    const content = "blob" in node.content ? node.content : node.content.subarray(0, node.size);
    changes.push({ path, content, expect: before?.blob ?? null });
    for (const parent of ancestorsOf(path)) parents.add(`${parent}/`);
  }
  // A directory that now holds a file needs no row of its own.
  const needless = directories.filter((path) => goneDirectories.has(path) || parents.has(path));
  return [
    ...changes,
    ...[...gone.values()].map(({ path, blob }) => ({ path, content: null, expect: blob })),
    ...needless.map((path) => ({ path, content: null })),
  ];
}
