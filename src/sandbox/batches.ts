import { MB } from "../workspace/limits.ts";

const BATCH_BYTES = 8 * MB;
const BATCH_FILES = 200;

/** Groups files so that each group is one transfer and fits in memory. A large file travels alone. */
export function inBatches<File extends { size: number }>(files: File[]): File[][] {
  const batches: File[][] = [];
  let bytes = 0;
  for (const file of files) {
    const batch = batches.at(-1);
    bytes += file.size;
    if (batch && batch.length < BATCH_FILES && bytes <= BATCH_BYTES) batch.push(file);
    else {
      batches.push([file]);
      bytes = file.size;
    }
  }
  return batches;
}
