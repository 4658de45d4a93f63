import { isText } from "./text.ts";

/** The image types that every model provider accepts. */
export const MODEL_IMAGE_TYPES: ReadonlySet<string> = new Set(["image/jpeg", "image/png", "image/gif", "image/webp"]);

/** Enough of a file's start for `mediaTypeOf`. */
export const SNIFF_BYTES = 8000;

/** What the bytes are, whatever they are called. All text is `text/plain`, which no browser runs. */
export async function mediaTypeOf(bytes: Uint8Array): Promise<string> {
  const start = bytes.subarray(0, SNIFF_BYTES);
  const { fileTypeFromBuffer } = await import("file-type");
  const type = (await fileTypeFromBuffer(start))?.mime;
  // Short signatures also begin ordinary text, as "BM" does in "BMW".
  if (type !== "application/pdf" && isText(start)) return "text/plain";
  return type === "image/apng" ? "image/png" : (type ?? "application/octet-stream");
}
