import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { getMimeType } from "hono/utils/mime";
import { safeFileName, saveUpload } from "../../channels/attachments/uploads.ts";
import { BUILT_IN_SKILLS } from "../../memory/built-in-skills.ts";
import { openFiles } from "../../memory/files.ts";
import type { Services } from "../../services.ts";
import type { Attachment } from "../../store/entries.ts";
import { digestOf } from "../../tokens.ts";
import { decodeText, isText } from "../../workspace/content/text.ts";
import { resolvePath, WorkspaceError } from "../../workspace/paths.ts";
import { ConflictError, type FileInfo, isStored, type Workspace } from "../../workspace/workspace.ts";
import { type ApiEnv, admittedAccountOf, type Caller, workspaceOf } from "./caller.ts";
import { type FileEntry, filesContract } from "./contract/files.ts";
import { download, isPicture } from "./download.ts";
import { implement } from "./implement.ts";

const MAX_TEXT_BYTES = 2 ** 20;

const versionOf = ({ blob }: FileInfo): string => digestOf(blob);

const entryOf = (file: FileInfo): FileEntry => ({ ...file, version: versionOf(file) });

async function filesOf(services: Services, caller: Caller): Promise<Workspace> {
  return openFiles(services, await workspaceOf(services, caller));
}

async function find(workspace: Workspace, path: string): Promise<FileInfo> {
  const file = await workspace.stat(resolvePath(path));
  if (!file) throw new HTTPException(404, { message: `There is no file ${path}` });
  return file;
}

/** Only UTF-8 is offered for editing, with any byte order mark left in, so that a save changes no other byte. */
function textOf(bytes: Uint8Array): { text?: string; isEditable: boolean } {
  if (isUtf8(bytes) && !bytes.includes(0)) return { text: Buffer.from(bytes).toString(), isEditable: true };
  return { text: isText(bytes) ? decodeText(bytes) : undefined, isEditable: false };
}

const bytesOf = async (context: Context): Promise<Uint8Array> => new Uint8Array(await context.req.arrayBuffer());

export async function attachmentsOf(
  services: Services,
  caller: Caller,
  paths: string[],
): Promise<Attachment[] | undefined> {
  if (paths.length === 0) return undefined;
  const workspace = await filesOf(services, caller);
  const files = await Promise.all(paths.map((path) => find(workspace, path)));
  return files.map(({ path, size }) => ({
    ref: path,
    path,
    size,
    name: posix.basename(path),
    mimeType: getMimeType(path.toLowerCase()),
  }));
}

export function fileRoutes(services: Services): Hono<ApiEnv> {
  return implement(filesContract, {
    async "GET /files"({ caller, query }) {
      const workspace = await filesOf(services, caller);
      return { files: (await workspace.list(resolvePath(query.directory))).map(entryOf) };
    },

    async "GET /file"({ caller, query }) {
      const workspace = await filesOf(services, caller);
      const file = await find(workspace, query.path);
      return download(file.path, await workspace.stream(file));
    },

    async "GET /file/text"({ caller, query }) {
      const workspace = await filesOf(services, caller);
      const file = await find(workspace, query.path);
      const isImage = isPicture(file.path);
      if (isImage || file.size > MAX_TEXT_BYTES) return { ...entryOf(file), isImage, isEditable: false };
      return { ...entryOf(file), isImage, ...textOf(await workspace.read(file)) };
    },

    async "POST /uploads"({ caller, query, context }) {
      await admittedAccountOf(services, caller);
      return entryOf(
        await saveUpload(await filesOf(services, caller), safeFileName(query.name), await bytesOf(context)),
      );
    },

    async "PUT /file"({ caller, query: { path: given, version }, context }) {
      await admittedAccountOf(services, caller);
      const workspace = await filesOf(services, caller);
      const path = resolvePath(given);
      const current = await workspace.stat(path);
      if (version && version !== (current ? versionOf(current) : "none")) throw new ConflictError();
      const expect = version ? (current?.blob ?? null) : undefined;
      const [written] = await workspace.commit([{ path, expect, content: await bytesOf(context) }]);
      return entryOf(written ?? (await find(workspace, path)));
    },

    async "DELETE /file"({ caller, query }) {
      const workspace = await filesOf(services, caller);
      const { path, blob } = await find(workspace, query.path);
      if (BUILT_IN_SKILLS.has(path) && !isStored({ blob }))
        throw new WorkspaceError(`${path} is built in. It can be edited, and not deleted.`);
      await workspace.commit([{ path, content: null }]);
    },
  });
}
