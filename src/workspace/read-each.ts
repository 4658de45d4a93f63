import { MB, PARALLEL_TRANSFERS } from "./limits.ts";
import type { FileInfo, Workspace } from "./workspace.ts";

const READ_AHEAD_BYTES = 4 * MB;

/** Files with their bytes, in order. It reads a few ahead, but a large file is only ever held alone. */
export async function* readEach(workspace: Workspace, files: FileInfo[]): AsyncGenerator<[FileInfo, Uint8Array]> {
  const reading: [FileInfo, Promise<Uint8Array>][] = [];
  const hasRoomFor = ({ size }: FileInfo): boolean =>
    reading.length < PARALLEL_TRANSFERS && reading.reduce((sum, [file]) => sum + file.size, size) <= READ_AHEAD_BYTES;
  for (const file of files) {
    while (reading.length > 0 && !hasRoomFor(file))
      for (const [next, bytes] of reading.splice(0, 1)) yield [next, await bytes];
    const bytes = workspace.read(file);
    // The caller may stop before it gets this far.
    bytes.catch(() => {});
    reading.push([file, bytes]);
  }
  for (const [file, bytes] of reading) yield [file, await bytes];
}
