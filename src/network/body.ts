export interface Body {
  bytes: Buffer;
  /** There was more, which was not downloaded. */
  isCut: boolean;
}

/** Reads at most `maxBytes` of a body, counted after decompression, and hangs up on the rest. */
export async function readAtMost(stream: ReadableStream<Uint8Array> | null, maxBytes: number): Promise<Body> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), isCut: size > maxBytes };
}
