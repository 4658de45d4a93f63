import { join } from "node:path";
import { bundleWorker } from "../../cli/local/bundle.ts";

export const bundleTestWorker = () => bundleWorker(join(import.meta.dirname, "worker", "index.ts"));

export async function setup() {
  await bundleTestWorker();
}
