import { posix } from "node:path";

/** Where the model believes that its files are. */
export const ROOT = "/workspace";

const MAX_PATH_BYTES = 1024;

/** A fault that the model or the user can mend, so its message is shown to them. */
export class WorkspaceError extends Error {
  override name = "WorkspaceError";
}

/** Any spelling of a path, as the one name that it has inside the workspace. The root is the empty string. */
export function resolvePath(input: string): string {
  if (/\p{Cc}/u.test(input) || !input.isWellFormed())
    throw new WorkspaceError("A path cannot hold control characters.");
  const absolute = posix.resolve(ROOT, input.normalize("NFC").replace(/^~(?=\/|$)/, ROOT));
  if (absolute !== ROOT && !absolute.startsWith(`${ROOT}/`)) {
    throw new WorkspaceError(`${input} is outside the workspace. Use a path relative to ${ROOT}.`);
  }
  const path = absolute.slice(ROOT.length + 1);
  if (Buffer.byteLength(path) > MAX_PATH_BYTES)
    throw new WorkspaceError(`A path can be at most ${MAX_PATH_BYTES} bytes.`);
  return path;
}

/** `a/b/c` gives `a` and `a/b`. */
export function ancestorsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
