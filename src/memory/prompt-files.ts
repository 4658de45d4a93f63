import type { FileInfo } from "../store/schema/files.ts";
import { decodeText } from "../workspace/content/text.ts";

/** Far more than any prompt shows of one file. */
const MOST_BYTES = 256 * 1024;
const CACHE_CHARS = 2_000_000;
const ENTRY_CHARS = 200;

// By blob, least recently used first. A blob never changes, so no entry can be stale.
const cache = new Map<string, string>();
let cachedChars = 0;

function keep(blob: string, text: string): void {
  if (!cache.delete(blob)) cachedChars += ENTRY_CHARS + text.length;
  cache.set(blob, text);
  for (const [oldest, { length }] of cache) {
    if (cachedChars <= CACHE_CHARS) return;
    cache.delete(oldest);
    cachedChars -= ENTRY_CHARS + length;
  }
}

/** A file's text for a model. Utah kept the time of its last distillation in a comment, which is no memory. */
export function promptTextOf(bytes: Uint8Array): string {
  return decodeText(bytes)
    .replace(/<!-- last_heartbeat: [^>\n]{0,40} -->/g, "")
    .replace(/\r\n/g, "\n")
    .trim();
}

/** The start of a stored file that every model step needs, from this isolate's memory if it was read before. */
export async function readPromptFile(bucket: R2Bucket, { blob, size }: FileInfo, most = MOST_BYTES): Promise<string> {
  const key = `${most}:${blob}`;
  let text = cache.get(key);
  if (text === undefined) {
    const object = await bucket.get(blob, size > most ? { range: { offset: 0, length: most } } : {});
    // It was erased after its row was read.
    if (!object) return "";
    const bytes = await object.bytes();
    // Half a character at the cut would make UTF-8 look like another encoding.
    const end = size > most ? bytes.findLastIndex((byte) => byte >> 6 !== 0b10) : size;
    text = promptTextOf(bytes.subarray(0, end));
  }
  keep(key, text);
  return text;
}
