export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A piece of a file. Pieces that follow each other under one name make one file. */
export interface Piece {
  name: string;
  modifiedAt: number;
  content: Chunks;
}

async function* zipChunks(pieces: AsyncIterable<Piece>): AsyncGenerator<Uint8Array> {
  const { Zip, ZipPassThrough } = await import("fflate");
  const ready: Uint8Array[] = [];
  const archive = new Zip((error, chunk) => {
    if (error) throw error;
    if (chunk.length > 0) ready.push(chunk);
  });
  let file: InstanceType<typeof ZipPassThrough> | undefined;
  for await (const { name, modifiedAt, content } of pieces) {
    if (file?.filename !== name) {
      file?.push(new Uint8Array(), true);
      file = Object.assign(new ZipPassThrough(name), { mtime: modifiedAt });
      archive.add(file);
    }
    for await (const chunk of content) {
      file.push(chunk);
      yield* ready.splice(0);
    }
  }
  file?.push(new Uint8Array(), true);
  archive.end();
  yield* ready;
}

/** Zips as it is read, holding one chunk at a time. Nothing is compressed, which would cost more CPU than a request has. */
export function zip(pieces: AsyncIterable<Piece>): ReadableStream<Uint8Array> {
  const chunks = zipChunks(pieces);
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await chunks.return(undefined)),
  });
}
