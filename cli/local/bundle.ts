import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { buildWeb } from "../../web/build.ts";
import { PACKAGE_ROOT } from "../paths.ts";
import { wrangler } from "../wrangler.ts";

const INPUTS = ["src", "transforms", "migrations", "wrangler.toml", "package.json", "package-lock.json"];

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });

function filesUnder(path: string): string[] {
  if (!existsSync(path)) return [];
  if (basename(path).includes(".")) return [path];
  return readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

/** Builds the Worker just as a deploy would, unless these same sources were built before. Returns its main module. */
export async function bundleWorker(entry = join(PACKAGE_ROOT, "src", "index.ts")): Promise<string> {
  await buildWeb();
  const hash = createHash("sha256");
  const sources = [dirname(entry), ...INPUTS.map((input) => join(PACKAGE_ROOT, input))].flatMap(filesUnder);
  for (const file of sources.sort()) hash.update(file).update(readFileSync(file));
  const cache = join(PACKAGE_ROOT, ".wrangler", "bundles", basename(dirname(entry)));
  const folder = join(cache, hash.digest("hex").slice(0, 16));
  if (!existsSync(folder)) {
    mkdirSync(cache, { recursive: true });
    const building = mkdtempSync(`${cache}-`);
    process.once("exit", () => remove(building));
    await wrangler(["deploy", entry, "--dry-run", "--env=", "--outdir", building]);
    await rename(building, folder).catch((error: unknown) => {
      // Another instance may have built the same sources meanwhile.
      if (!existsSync(folder)) throw error;
      remove(building);
    });
    for (const name of readdirSync(cache)) if (name !== basename(folder)) remove(join(cache, name));
  }
  return join(folder, basename(entry).replace(/\.ts$/, ".js"));
}
