import { type Catalogue, PAGE, type Row, type Table } from "./backup-format.ts";
import { appliedMigrations, type Migration, migrationStatements } from "./migrate.ts";

/** These read the database's own catalogue and not our schema, so that they also serve older versions of it. */

const STAGING = "_restoring_";

const quoted = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");

/** Our tables, each before those that it refers to. */
async function listTables(db: D1Database): Promise<Table[]> {
  const { results } = await db
    .prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '[a-z]*' ORDER BY name")
    .all<{ name: string }>();
  const names = results.map(({ name }) => name).filter((name) => !/^(sqlite|d1)_/.test(name));
  if (names.length === 0) return [];
  const [columns, parents] = await Promise.all([
    db.batch<{ name: string }>(names.map((name) => db.prepare(`PRAGMA table_info("${name}")`))),
    db.batch<{ table: string }>(names.map((name) => db.prepare(`PRAGMA foreign_key_list("${name}")`))),
  ]);
  const seen = new Set<number>();
  const tables: Table[] = [];
  function visit(name: string): void {
    const index = names.indexOf(name);
    if (seen.has(index)) return;
    seen.add(index);
    for (const { table } of parents[index]?.results ?? []) visit(table);
    tables.unshift({ name, columns: columns[index]?.results.map((column) => column.name) ?? [] });
  }
  names.forEach(visit);
  return tables;
}

export async function readCatalogue(db: D1Database): Promise<Catalogue> {
  const migrations = await appliedMigrations(db);
  const tables = (await listTables(db)).filter(({ name }) => name !== "deployment");
  const sequences = await db.prepare("SELECT name, seq FROM sqlite_sequence").raw<[string, number]>();
  return {
    migrations,
    tables,
    sequences: Object.fromEntries(sequences.filter(([table]) => tables.some(({ name }) => name === table))),
  };
}

/** The next rows after a rowid. Their sizes are read first, since a single row may hold 2 MB. */
export async function readRows(db: D1Database, { name, columns }: Table, after: number): Promise<Row[]> {
  const size = columns.map((column) => `ifnull(length("${column}"), 0)`).join(" + ");
  const sizes = await db
    .prepare(`SELECT rowid AS _row, ${size} FROM "${name}" WHERE rowid > ? ORDER BY rowid LIMIT ${PAGE.rows}`)
    .bind(after)
    .raw<[number, number]>();
  let room = PAGE.characters;
  let last = after;
  for (const [rowid, characters] of sizes) {
    if (room <= 0) break;
    room -= characters;
    last = rowid;
  }
  return db
    .prepare(`SELECT rowid AS _row, ${quoted(columns)} FROM "${name}" WHERE rowid > ? AND rowid <= ? ORDER BY rowid`)
    .bind(after, last)
    .raw<Row>();
}

/** Whether anyone has stored anything, but for the one conversation named. */
export async function holdsData(db: D1Database, exceptKey: string): Promise<boolean> {
  if ((await appliedMigrations(db)).length === 0) return false;
  const [row] = await db
    .prepare("SELECT EXISTS (SELECT 1 FROM conversations WHERE key <> ?) OR EXISTS (SELECT 1 FROM files)")
    .bind(exceptKey)
    .raw<[number]>();
  return row?.[0] === 1;
}

async function dropStaging(db: D1Database): Promise<D1PreparedStatement[]> {
  const names = await db
    .prepare(`SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '${STAGING}*'`)
    .raw<[string]>();
  return names.map(([name]) => db.prepare(`DROP TABLE "${name}"`));
}

/** A restore fills tables of its own, so that until its last moment the instance is as it was. */
export async function openStaging(db: D1Database, tables: Table[]): Promise<void> {
  await db.batch([
    ...(await dropStaging(db)),
    ...tables.map(({ name, columns }) => db.prepare(`CREATE TABLE "${STAGING}${name}" (${quoted(columns)})`)),
  ]);
}

export async function stageRows(db: D1Database, { name, columns }: Table, rows: Row[]): Promise<void> {
  const insert = db.prepare(
    `INSERT OR REPLACE INTO "${STAGING}${name}" (rowid, ${quoted(columns)}) VALUES (?${", ?".repeat(columns.length)})`,
  );
  await db.batch(rows.map((row) => insert.bind(...row)));
}

/** In one transaction, replaces the database with the staged rows, in the schema that `migrations` build. */
export async function adoptStaging(db: D1Database, backup: Catalogue, migrations: Migration[]): Promise<void> {
  await appliedMigrations(db);
  const parentsFirst = backup.tables.toReversed();
  await db.batch([
    db.prepare("PRAGMA defer_foreign_keys = on"),
    ...(await listTables(db)).map(({ name }) => db.prepare(`DROP TABLE "${name}"`)),
    db.prepare("DELETE FROM d1_migrations"),
    ...migrations.flatMap((migration) => migrationStatements(db, migration)),
    ...parentsFirst.flatMap(({ name, columns }) => [
      db.prepare(`INSERT INTO "${name}" (${quoted(columns)}) SELECT * FROM "${STAGING}${name}" ORDER BY rowid`),
      // Whoever was deleted while the backup ran has left rows in the tables that it read first.
      db.prepare(`DELETE FROM "${name}" WHERE rowid IN (SELECT "rowid" FROM pragma_foreign_key_check('${name}'))`),
    ]),
    // The id of a deleted row may live on in a key that fends off repeats, so it is never given out again.
    ...Object.entries(backup.sequences).flatMap(([name, highest]) => [
      db.prepare("DELETE FROM sqlite_sequence WHERE name = ?").bind(name),
      db.prepare("INSERT INTO sqlite_sequence (name, seq) VALUES (?, CAST(? AS INTEGER))").bind(name, highest),
    ]),
    ...(await dropStaging(db)),
  ]);
}
