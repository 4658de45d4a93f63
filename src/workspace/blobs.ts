import { messageOf } from "../log.ts";
import type { Services } from "../services.ts";
import { atomically, type Statement, writeThenRead } from "../store/database.ts";
import { deleteExpired, selectUnheld } from "../store/kept-blobs.ts";
import { forgetBlob } from "./recent-blobs.ts";

const PREFIX = "workspaces/";
const KEYS_PER_DELETE = 1000;
const ATTEMPTS = 3;

/** R2 takes one write a second for a key, and a failed write may have counted. */
const RETRY_PAUSE_MS = 1050;

/** Everything that a workspace has in R2 lies under this prefix. */
export function blobPrefix(workspaceId: string): string {
  return `${PREFIX}${encodeURIComponent(workspaceId)}/`;
}

export function newBlobKey(workspaceId: string): string {
  return blobPrefix(workspaceId) + crypto.randomUUID();
}

/** False for a file that is made up on reading, such as a built-in skill. */
export function isStored({ blob }: { blob: string }): boolean {
  return blob.startsWith(PREFIX);
}

/** Among hundreds of R2 calls one may well fail in passing, and a tool that runs only once gets no second try. */
export async function persistently<Result>(operation: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await operation();
    } catch (error) {
      if (attempt === ATTEMPTS || !/\((10001|10043|10058)\)$/.test(messageOf(error))) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE_MS));
    }
  }
}

export async function deleteBlobs(bucket: R2Bucket, blobs: string[]): Promise<void> {
  blobs.forEach(forgetBlob);
  for (let start = 0; start < blobs.length; start += KEYS_PER_DELETE)
    await persistently(() => bucket.delete(blobs.slice(start, start + KEYS_PER_DELETE)));
}

/**
 * After `writes`, deletes those of the blobs that nothing holds, and returns them.
 * Their rows go last, so that an interrupted purge is finished by the next.
 */
export async function purge(
  { db, bucket }: Pick<Services, "db" | "bucket">,
  blobs: string[],
  writes: Statement[] = [],
): Promise<string[]> {
  if (blobs.length === 0) return [];
  const asOf = Date.now();
  const [rows] = await writeThenRead(db, writes, [selectUnheld(db, blobs)]);
  const unheld = rows.map(({ blob }) => blob);
  await deleteBlobs(bucket, unheld);
  await atomically(db, [deleteExpired(db, blobs, asOf)]);
  return unheld;
}
