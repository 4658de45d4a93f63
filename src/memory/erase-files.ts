import type { Services } from "../services.ts";
import { countErasure } from "../store/redaction.ts";
import { decodeText, isText } from "../workspace/content/text.ts";
import { readEach } from "../workspace/read-each.ts";
import { ConflictError, type FileInfo, openWorkspace } from "../workspace/workspace.ts";
import { MEMORY_FILE, NOTES_DIRECTORY, OUTPUT_DIRECTORY, PERSONA_FILES, SKILLS_DIRECTORY, USER_FILE } from "./paths.ts";
import type { Redactor } from "./redaction.ts";

const FILES = [...PERSONA_FILES, USER_FILE, MEMORY_FILE];
const DIRECTORIES = [NOTES_DIRECTORY, SKILLS_DIRECTORY];

/** Redacts the agent's own files and its saved output, and erases the earlier versions of any that held the fact. */
export async function eraseFromFiles(
  services: Services,
  workspaceId: string,
  redact: Redactor["redact"],
  signal: AbortSignal,
): Promise<void> {
  const files = openWorkspace(services, workspaceId);

  /** Those that hold the fact, each with its text once that is gone. */
  async function* holding(suspects: (FileInfo | undefined)[]): AsyncGenerator<[FileInfo, string]> {
    const existing = suspects.filter((file) => file !== undefined);
    for await (const [file, bytes] of readEach(files, existing)) {
      signal.throwIfAborted();
      const text = isText(bytes) ? decodeText(bytes) : "";
      const content = redact(text);
      if (content !== text) yield [file, content];
    }
  }

  async function rewrite(suspects: (FileInfo | undefined)[]): Promise<void> {
    for await (const [{ path, blob }, content] of holding(suspects)) {
      try {
        await files.commit([{ path, content, expect: blob }], [countErasure(services.db, workspaceId)]);
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
        await rewrite([await files.stat(path)]);
      }
    }
  }

  const current = await Promise.all([...FILES.map(files.stat), ...[...DIRECTORIES, OUTPUT_DIRECTORY].map(files.list)]);
  await rewrite(current.flat());

  const versions = await Promise.all([...FILES, ...DIRECTORIES].map(files.versions));
  // Old output is large and of no use, so it goes unread.
  const paths = new Set([OUTPUT_DIRECTORY]);
  for await (const [{ path }] of holding(versions.flat())) paths.add(path);
  // Erasing comes last, since versions of different files can share their bytes.
  for (const path of paths) await files.erase(path);
}
