import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** Where Wasatch's own files are, as opposed to the folder that it was run in. */
export const PACKAGE_ROOT = resolve(import.meta.dirname, "..");

export const WRANGLER_CONFIG = resolve(PACKAGE_ROOT, "wrangler.toml");

export const PRODUCTION = "production";

export function dataDir(): string {
  return resolve(process.env.DATA_DIR || ".wasatch");
}

/** Holds a deployment's settings and address. It is apart from the data folder, which people delete freely. */
export function deploymentDir(env: string): string {
  return resolve(".deploy", env);
}

/** Makes a folder for secrets or people's data: only its owner may enter it, and git passes it by. */
export function makePrivateDir(path: string): void {
  // A folder that exists may be the user's own, whose other files git should still see.
  if (mkdirSync(path, { recursive: true, mode: 0o700 })) writeFileSync(join(path, ".gitignore"), "*\n");
}

/** One of our commands, as this user would type it. */
export function commandLine(args: string): string {
  return process.cwd() === PACKAGE_ROOT ? `npm run ${args.replace(" ", " -- ")}` : `npx wasatch ${args}`;
}
