import { isUtf8 } from "node:buffer";
import { getEncoding } from "encoding-sniffer/sniffer";

const CHUNK_BYTES = 256 * 1024;

/** By the web's rules: a byte order mark, the declared charset, a `<meta>` tag, and else windows-1252. */
export function encodingOf(bytes: Uint8Array, charset?: string): string {
  return getEncoding(bytes, { transportLayerEncodingLabel: charset ?? (isUtf8(bytes) ? "utf-8" : undefined) });
}

/** Bytes as text, without a byte order mark. `charset` is what a `Content-Type` declared. */
export function decodeText(bytes: Uint8Array, charset?: string): string {
  return new TextDecoder(encodingOf(bytes, charset)).decode(bytes);
}

/** As git decides it, by a zero byte near the start. UTF-16 is full of those. */
export function isText(bytes: Uint8Array): boolean {
  const start = bytes.subarray(0, 8000);
  return !start.includes(0) || encodingOf(start).startsWith("UTF-16");
}

/** The lines of a text, without their endings. It is decoded in pieces, so that only the bytes are ever held whole. */
export function* linesOf(bytes: Uint8Array): Generator<string> {
  const decoder = new TextDecoder(encodingOf(bytes));
  let open = "";
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    const end = start + CHUNK_BYTES;
    const [first = "", ...others] = decoder
      .decode(bytes.subarray(start, end), { stream: end < bytes.length })
      .split("\n");
    open += first;
    for (const next of others) {
      yield open.endsWith("\r") ? open.slice(0, -1) : open;
      open = next;
    }
  }
  if (open) yield open;
}

/** The reverse of decoding, or undefined if the encoding lacks one of the characters. */
export function encodeText(text: string, encoding: string): Uint8Array | undefined {
  if (encoding === "UTF-8") return Buffer.from(text);
  if (encoding === "UTF-16LE") return Buffer.from(text, "utf16le");
  if (encoding === "UTF-16BE") return Buffer.from(text, "utf16le").swap16();
  const decoder = new TextDecoder(encoding);
  const codes = new Map(Array.from({ length: 256 }, (_, code) => [decoder.decode(Uint8Array.of(code)), code]));
  codes.delete("\ufffd");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) {
    const code = codes.get(text.charAt(index));
    if (code === undefined) return undefined;
    bytes[index] = code;
  }
  return bytes;
}
