import { createReadStream, existsSync, readFileSync } from "node:fs";
import { z } from "zod";
import { catalogueSchema, PAGE, type Table } from "../../src/store/backup-format.ts";
import { type Api, connect, persistently, postJson, type Target } from "../api.ts";
import {
  checksumOfFile,
  inLanes,
  type Manifest,
  manifestPath,
  manifestSchema,
  objectPath,
  tablePath,
} from "../archive.ts";

const beginningSchema = z.object({ keyFingerprint: z.string().optional() });

async function readIntact(folder: string): Promise<Manifest> {
  const path = manifestPath(folder);
  if (!existsSync(path)) throw new Error(`${folder} has no manifest.json: it is no backup, or one that was cut off.`);
  let manifest: Manifest;
  try {
    manifest = manifestSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    throw new Error(`${path} is damaged, or from a newer version. Nothing was restored.`);
  }
  const expected = [
    ...manifest.tables.map(({ name }) => ({ file: tablePath(folder, name), checksum: manifest.checksums[name] })),
    ...manifest.objects.map(({ checksum }) => ({ file: objectPath(folder, checksum), checksum })),
  ];
  await inLanes(expected, async ({ file, checksum }) => {
    if (!existsSync(file) || (await checksumOfFile(file)) !== checksum)
      throw new Error(`${file} is missing or has been changed. Nothing was restored.`);
  });
  return manifest;
}

/** Not `readline`, which also breaks at U+2028, a character that JSON leaves as it is. */
async function* linesOf(path: string): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of createReadStream(path, { encoding: "utf8", highWaterMark: 2 ** 20 })) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}

async function sendTable(api: Api, table: Table, path: string): Promise<void> {
  let rows: unknown[] = [];
  let characters = 0;
  async function flush(): Promise<void> {
    if (rows.length > 0) await persistently(() => postJson(api, "/restore/rows", { table, rows }));
    [rows, characters] = [[], 0];
  }
  for await (const line of linesOf(path)) {
    rows.push(JSON.parse(line));
    characters += line.length;
    if (rows.length >= PAGE.rows || characters >= PAGE.characters) await flush();
  }
  await flush();
}

/** The instance's database changes only in the last request, all at once. */
export async function restoreBackup(api: Api, folder: string, replace: boolean): Promise<{ sameKey: boolean }> {
  const manifest = await readIntact(folder);
  const request = { backup: catalogueSchema.parse(manifest), replace };
  const { keyFingerprint } = beginningSchema.parse(await postJson(api, "/restore/begin", request));
  await inLanes(manifest.objects, ({ key, checksum }) =>
    persistently(() =>
      api.request(`/restore/object?${new URLSearchParams({ key })}`, {
        method: "PUT",
        headers: { "Content-Type": "application/octet-stream" },
        body: readFileSync(objectPath(folder, checksum)),
      }),
    ),
  );
  for (const table of manifest.tables) await sendTable(api, table, tablePath(folder, table.name));
  await postJson(api, "/restore/finish", request);
  return { sameKey: !manifest.keyFingerprint || manifest.keyFingerprint === keyFingerprint };
}

export async function restore(folder: string, options: Target & { replace?: boolean }): Promise<void> {
  const api = connect(options.url, options.env);
  console.log(`Restoring ${folder} into ${api.url} …`);
  const { sameKey } = await restoreBackup(api, folder, options.replace ?? false);
  console.log("Restored.");
  if (!sameKey)
    console.log("This instance has another ENCRYPTION_KEY. Stored tokens open only with the one that sealed them.");
}
