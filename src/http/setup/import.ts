import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { OWNER, originOf, placeFor } from "../../intake/credentials.ts";
import { openFiles } from "../../memory/files.ts";
import type { Services } from "../../services.ts";
import type { ImportOutcome } from "../../setup/report.ts";
import { selectWorkspace } from "../../store/conversations.ts";
import { writeThenRead } from "../../store/database.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { resolvePath, WorkspaceError } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { limitBody, parseInput } from "../request.ts";

const querySchema = z.object({ account: z.string().min(1), path: z.string(), overwrite: z.stringbool() });

async function filesOf(services: Services, id: string): Promise<Workspace> {
  const { db } = services;
  const place = id === OWNER.personId ? placeFor(services, originOf(services, OWNER)) : [];
  const [[workspace]] = await writeThenRead(db, place, [selectWorkspace(db, id)]);
  if (workspace) return openFiles(services, workspace);
  throw new HTTPException(404, {
    message: `${id} has no workspace. Check the id, and have them write to the agent once. The owner's on the web is ${OWNER.personId}.`,
  });
}

async function put(files: Workspace, path: string, content: Buffer, overwrite: boolean): Promise<ImportOutcome> {
  const current = await files.stat(path);
  if (current?.size === content.length && content.equals(await files.read(current))) return "same";
  if (current && !overwrite) return "differs";
  await files.commit([{ path, content, expect: current?.blob ?? null }]);
  return "copied";
}

/** Puts one file into anyone's workspace, for `wasatch import`. */
export function importRoutes(services: Services): Hono {
  return new Hono().put("/", limitBody(MAX_FILE_BYTES), async (context) => {
    const { account, path, overwrite } = parseInput(querySchema, context.req.query());
    const content = Buffer.from(await context.req.arrayBuffer());
    try {
      return context.json({
        outcome: await put(await filesOf(services, account), resolvePath(path), content, overwrite),
      });
    } catch (error) {
      throw error instanceof WorkspaceError ? new HTTPException(422, { message: error.message }) : error;
    }
  });
}
