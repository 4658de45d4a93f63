import { getTableColumns, type SQL, sql } from "drizzle-orm";
import type { BatchItem, BatchResponse } from "drizzle-orm/batch";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { messageOf } from "../log.ts";

export type Database = DrizzleD1Database;

/**
 * A query that has been built but not run, so that callers can commit several as one.
 * Awaiting it runs it, so an async function must return it inside an array.
 */
export type Statement = BatchItem<"sqlite">;

export function openDatabase(binding: D1Database): Database {
  return drizzle(binding);
}

/**
 * Runs statements as one transaction and one round trip. In a batch D1 keys rows by column name,
 * so a join must not select two columns of the same name.
 */
export async function atomically<const Statements extends readonly Statement[]>(
  db: Database,
  statements: Statements,
): Promise<BatchResponse<Statements>> {
  const [first, ...rest] = statements;
  return (first ? await db.batch([first, ...rest]) : []) as BatchResponse<Statements>;
}

/** Commits `writes` and returns what `reads` then see, all in one transaction. */
export async function writeThenRead<const Reads extends readonly Statement[]>(
  db: Database,
  writes: Statement[],
  reads: Reads,
): Promise<BatchResponse<Reads>> {
  const results = await atomically(db, [...writes, ...reads]);
  return results.slice(writes.length) as BatchResponse<Reads>;
}

const PASSING_FAULT =
  /Network connection lost|reset because its code was updated|caused object to be reset|transient issue/;
const ATTEMPTS = 4;

/** Repeats a query past the faults that D1 calls transient. It may have taken effect, so it must be idempotent. */
export async function persistently<Result>(query: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await query();
    } catch (error) {
      if (attempt === ATTEMPTS || !PASSING_FAULT.test(messageOf(error))) throw error;
      await scheduler.wait(25 * 2 ** attempt);
    }
  }
}

/** D1 has no interactive transactions, so a guard aborts its batch by writing NULL to a NOT NULL column. */
export function isGuardFailure(error: unknown, column: string): boolean {
  return messageOf(error).includes(`NOT NULL constraint failed: ${column}`);
}

/** The select list of an `INSERT … SELECT`, by column name. Other columns get their default, or NULL. */
export function rowOf<Table extends SQLiteTable>(
  table: Table,
  values: { [Column in keyof Table["$inferSelect"]]?: SQL | string | number },
): SQL {
  const given: Record<string, unknown> = values;
  const cells = Object.entries(getTableColumns(table)).map(([name, column]) => {
    const value = given[name] ?? column.default;
    return value === undefined ? sql`NULL` : sql`${typeof value === "boolean" ? Number(value) : value}`;
  });
  return sql.join(cells, sql`, `);
}
