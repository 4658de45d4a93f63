import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";

const addressSchema = z.object({ url: z.string(), token: z.string(), pid: z.int().optional() });

/** How other commands reach the instance that a folder belongs to. A local one has a `pid`. */
export type Address = z.output<typeof addressSchema>;

export function saveAddress(dataDir: string, address: Address): void {
  writeFileSync(join(dataDir, "address.json"), JSON.stringify(address), { mode: 0o600 });
}

export function loadAddress(dataDir: string): Address | undefined {
  const path = join(dataDir, "address.json");
  return existsSync(path) ? addressSchema.parse(JSON.parse(readFileSync(path, "utf8"))) : undefined;
}

/** The address of the local instance that is using a data folder now. A pid alone may have been given out again. */
export async function runningAt(dataDir: string): Promise<string | undefined> {
  const { url, pid } = loadAddress(dataDir) ?? {};
  if (!url || !pid || pid === process.pid) return undefined;
  try {
    process.kill(pid, 0);
    await fetch(`${url}/health`, { signal: AbortSignal.timeout(2000) });
    return url;
  } catch {
    return undefined;
  }
}
