export interface Migration {
  name: string;
  sql: string;
}

/** Wrangler keeps this same table, so either of us may apply a migration. */
const CREATE_HISTORY = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;

export async function appliedMigrations(db: D1Database): Promise<string[]> {
  const [, applied] = await db.batch<{ name: string }>([
    db.prepare(CREATE_HISTORY),
    db.prepare("SELECT name FROM d1_migrations ORDER BY id"),
  ]);
  return applied?.results.map(({ name }) => name) ?? [];
}

export function migrationStatements(db: D1Database, { name, sql }: Migration): D1PreparedStatement[] {
  return [
    db.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name),
    ...sql.split("--> statement-breakpoint").map((statement) => db.prepare(statement)),
  ];
}

/** Applies what is pending, each file atomically, and returns the files' names. */
export async function migrate(db: D1Database, migrations: Migration[]): Promise<string[]> {
  const applied = await appliedMigrations(db);
  const pending = migrations.filter(({ name }) => !applied.includes(name));
  for (const migration of pending) await db.batch(migrationStatements(db, migration));
  return pending.map(({ name }) => name);
}
