import { createHash } from "node:crypto";
import { posix } from "node:path";
import { head } from "../../text.ts";
import { ConflictError, type FileInfo, type Workspace } from "../../workspace/workspace.ts";

const FOLDER = "uploads";
const MAX_STEM_CHARS = 80;
const MAX_EXTENSION_CHARS = 16;

/** A sender's name for a file, as one plain path segment that means nothing to a shell, Markdown or a prompt. */
export function safeFileName(given: string): string {
  const plain = (given.split(/[/\\]/).findLast(Boolean) ?? "")
    .normalize("NFC")
    .replace(/[^\p{L}\p{M}\p{N} .,()+=@_-]+/gu, "_")
    .replace(/^[ .-]+|[ .]+$/g, "");
  const { name, ext } = posix.parse(plain);
  return (head(name, MAX_STEM_CHARS) || "file") + head(ext, MAX_EXTENSION_CHARS);
}

/** The file at `path` if it holds these bytes, now or already. Nothing if another file has that name. */
async function keepAt(files: Workspace, path: string, bytes: Uint8Array): Promise<FileInfo | undefined> {
  const existing = await files.stat(path);
  if (existing) {
    const isSame = existing.size === bytes.length && Buffer.compare(await files.read(existing), bytes) === 0;
    return isSame ? existing : undefined;
  }
  try {
    return (await files.commit([{ path, content: bytes, expect: null }]))[0];
  } catch (error) {
    if (error instanceof ConflictError) return undefined;
    throw error;
  }
}

/** Never replaces a file, and saving the same bytes again gives the same path. */
export async function saveUpload(files: Workspace, safeName: string, bytes: Uint8Array): Promise<FileInfo> {
  const { name, ext } = posix.parse(safeName);
  const digest = (): string => createHash("sha256").update(bytes).digest("hex").slice(0, 8);
  // The last name is for when the copy under the second has since been edited.
  for (const suffix of [() => "", () => `-${digest()}`, () => `-${crypto.randomUUID()}`]) {
    const saved = await keepAt(files, `${FOLDER}/${name}${suffix()}${ext}`, bytes);
    if (saved) return saved;
  }
  throw new ConflictError();
}
