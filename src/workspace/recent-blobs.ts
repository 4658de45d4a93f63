import { MB } from "./limits.ts";

/**
 * The small blobs that this isolate last wrote or read. A blob never changes and its key comes only
 * from a row in D1, so a copy can be neither stale nor reached from another workspace.
 */
const recent = new Map<string, Uint8Array>();

const MAX_BLOBS = 32;
const MAX_BLOB_BYTES = MB / 16;

export function rememberBlob(blob: string, content: Uint8Array | string): void {
  if (Buffer.byteLength(content) > MAX_BLOB_BYTES) return;
  recent.set(blob, typeof content === "string" ? new TextEncoder().encode(content) : new Uint8Array(content));
  const [oldest] = recent.keys();
  if (oldest && recent.size > MAX_BLOBS) recent.delete(oldest);
}

/** A copy, since readers may consume it. */
export function recallBlob(blob: string): Uint8Array | undefined {
  return recent.get(blob)?.slice();
}

export function forgetBlob(blob: string): void {
  recent.delete(blob);
}
