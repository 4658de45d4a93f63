import { destroySandbox } from "../sandbox/providers.ts";
import type { Services } from "../services.ts";
import { atomically, type Statement } from "../store/database.ts";
import { forgetErased, removeWorkspaces, selectErased, selectWithSandbox } from "../store/erasure.ts";
import { blobPrefix, persistently } from "../workspace/blobs.ts";

/** Longer than any step that was running at the time of an erasure can go on storing things. */
export const STRAGGLERS_MS = 10 * 60_000;

/** Of a large team's workspaces, the rest leave R2 with the heartbeat's second pass. */
const PURGED_AT_ONCE = 200;

export class SandboxUnreachableError extends Error {
  override name = "SandboxUnreachableError";
}

async function purge(bucket: R2Bucket, workspaceId: string, uploadedBy: number): Promise<void> {
  let cursor: string | undefined;
  do {
    const page = await persistently(() => bucket.list({ prefix: blobPrefix(workspaceId), cursor }));
    const keys = page.objects.filter(({ uploaded }) => uploaded.getTime() <= uploadedBy).map(({ key }) => key);
    if (keys.length > 0) await persistently(() => bucket.delete(keys));
    cursor = page.truncated ? page.cursor : undefined;
  } while (cursor);
}

/** Removes workspaces from the sandbox, D1 and R2, in that order, since only D1 knows their machines. */
export async function eraseWorkspaces(services: Services, ids: string[], along: Statement[] = []): Promise<void> {
  const { db, bucket, log } = services;
  const withSandbox = await selectWithSandbox(db, ids);
  await Promise.all(withSandbox.map(({ id }) => destroySandbox(services, id))).catch((error: unknown) => {
    throw new SandboxUnreachableError(log.describe(error));
  });
  await atomically(db, [...removeWorkspaces(db, ids), ...along]);
  const erasedAt = Date.now();
  await Promise.all(ids.slice(0, PURGED_AT_ONCE).map((id) => purge(bucket, id, erasedAt)));
  log.info("workspaces.erased", { count: ids.length });
}

/** The second pass over R2: for whatever the first one missed, and whatever a dying step stored after it. */
export async function finishErasure({ db, bucket }: Services, id: string): Promise<void> {
  const checkedAt = Date.now();
  const [erased] = await selectErased(db, id);
  if (!erased) return;
  await purge(bucket, id, erased.inUse ? erased.erasedAt : checkedAt);
  await atomically(db, [forgetErased(db, id, erased.erasedAt)]);
}
