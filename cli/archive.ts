import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { catalogueSchema, storedObjectSchema } from "../src/store/backup-format.ts";

/** A backup on disk: `manifest.json`, a file of JSON lines for each table, and a file for each object. */

export const manifestSchema = catalogueSchema.extend({
  format: z.literal(1),
  createdAt: z.string(),
  /** Of each table's file, so that a damaged copy is refused before it replaces anything. */
  checksums: z.record(z.string(), z.string()),
  objects: z.array(storedObjectSchema.extend({ checksum: z.hash("sha256") })),
});

export type Manifest = z.output<typeof manifestSchema>;

/** How many objects travel at once. */
const LANES = 6;

export const checksumOf = (data: Uint8Array): string => createHash("sha256").update(data).digest("hex");

export const manifestPath = (folder: string): string => join(folder, "manifest.json");

export const tablePath = (folder: string, table: string): string => join(folder, "tables", `${table}.jsonl`);

/** Named by content, since a key may be too long for a file name or lead out of the folder. */
export const objectPath = (folder: string, checksum: string): string => join(folder, "objects", checksum);

export async function inLanes<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: LANES }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

export async function checksumOfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}
