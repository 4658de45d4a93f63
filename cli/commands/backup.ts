import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { catalogueSchema, rowSchema, storedObjectSchema, type Table } from "../../src/store/backup-format.ts";
import { type Api, ApiError, connect, persistently, postJson, type Target } from "../api.ts";
import { checksumOf, checksumOfFile, inLanes, type Manifest, manifestPath, objectPath, tablePath } from "../archive.ts";
import { makePrivateDir } from "../paths.ts";

const listingSchema = z.object({ objects: z.array(storedObjectSchema), cursor: z.string().optional() });

const getJson = (api: Api, path: string): Promise<unknown> =>
  persistently(async () => (await api.request(path)).json());

async function saveTable(api: Api, table: Table, path: string): Promise<number> {
  writeFileSync(path, "");
  let count = 0;
  let after = Number.MIN_SAFE_INTEGER;
  for (;;) {
    const rows = z.array(rowSchema).parse(await persistently(() => postJson(api, "/backup/rows", { table, after })));
    const last = rows.at(-1);
    if (!last) return count;
    appendFileSync(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    count += rows.length;
    after = last[0];
  }
}

async function saveObjects(api: Api, folder: string): Promise<Manifest["objects"]> {
  const saved: Manifest["objects"] = [];
  let cursor: string | undefined;
  do {
    const page = listingSchema.parse(
      await getJson(api, `/backup/objects?${new URLSearchParams(cursor && { cursor })}`),
    );
    await inLanes(page.objects, async ({ key }) => {
      try {
        const response = await persistently(() => api.request(`/backup/object?${new URLSearchParams({ key })}`));
        const bytes = new Uint8Array(await response.arrayBuffer());
        const checksum = checksumOf(bytes);
        writeFileSync(objectPath(folder, checksum), bytes);
        saved.push({ key, size: bytes.length, checksum });
      } catch (error) {
        // It was deleted since it was listed.
        if (!(error instanceof ApiError && error.status === 404)) throw error;
      }
    });
    cursor = page.cursor;
  } while (cursor);
  return saved.sort((one, other) => one.key.localeCompare(other.key));
}

/**
 * The instance goes on working meanwhile. So whatever refers to something is read before that thing,
 * which then exists in the backup too: rows before their parents, and all rows before the objects.
 */
export async function saveBackup(api: Api, folder: string): Promise<{ rows: number; objects: number }> {
  if (existsSync(folder) && readdirSync(folder).length > 0)
    throw new Error(`${folder} is not empty. Name a new folder for the backup.`);
  const { migrations, tables } = catalogueSchema.parse(await getJson(api, "/backup"));
  makePrivateDir(folder);
  for (const part of ["tables", "objects"]) mkdirSync(join(folder, part));

  let rows = 0;
  const checksums: Manifest["checksums"] = {};
  for (const table of tables) {
    rows += await saveTable(api, table, tablePath(folder, table.name));
    checksums[table.name] = await checksumOfFile(tablePath(folder, table.name));
  }
  const catalogue = catalogueSchema.parse(await getJson(api, "/backup"));
  if (catalogue.migrations.join() !== migrations.join())
    throw new Error("The database was migrated during the backup. Make another.");
  const objects = await saveObjects(api, folder);

  // Written last: a folder without it is a backup that was cut off.
  const manifest: Manifest = { format: 1, createdAt: new Date().toISOString(), ...catalogue, checksums, objects };
  writeFileSync(manifestPath(folder), `${JSON.stringify(manifest, null, 2)}\n`);
  return { rows, objects: objects.length };
}

export async function backup(folder: string, { url, env }: Target): Promise<void> {
  const api = connect(url, env);
  console.log(`Backing up ${api.url} …`);
  const { rows, objects } = await saveBackup(api, folder);
  console.log(`Saved ${rows} rows and ${objects} objects in ${folder}. It holds everyone's messages: keep it private.`);
}
