import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { build } from "esbuild";

const SOURCE = import.meta.dirname;
const OUTPUT = resolve(SOURCE, "..", "dist", "web");

/** Another instance may be serving the folder, so a file appears whole or not at all. */
function writeWhole(path: string, contents: Uint8Array | string): void {
  const draft = join(OUTPUT, "..", `${process.pid}-${basename(path)}`);
  writeFileSync(draft, contents);
  renameSync(draft, path);
}

/** Builds the web app into the folder that `wrangler.toml` serves as static assets. */
export async function buildWeb(): Promise<void> {
  const assets = join(OUTPUT, "assets");
  const { outputFiles } = await build({
    entryPoints: [join(SOURCE, "src", "main.tsx"), join(SOURCE, "src", "styles", "main.css")],
    tsconfig: join(SOURCE, "tsconfig.json"),
    outdir: assets,
    entryNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2023",
    write: false,
  });
  mkdirSync(assets, { recursive: true });
  for (const { path, contents } of outputFiles) writeWhole(path, contents);

  const names = outputFiles.map(({ path }) => basename(path));
  const hashed = (_link: string, extension: string): string =>
    `/assets/${names.find((name) => name.startsWith("main-") && name.endsWith(extension))}`;
  for (const name of readdirSync(join(SOURCE, "public"))) {
    const text = readFileSync(join(SOURCE, "public", name), "utf8");
    writeWhole(join(OUTPUT, name), text.replace(/\/assets\/main(\.js|\.css)/g, hashed));
  }
  for (const name of readdirSync(assets)) if (!names.includes(name)) rmSync(join(assets, name), { force: true });
}

if (process.argv[1] === import.meta.filename) await buildWeb();
