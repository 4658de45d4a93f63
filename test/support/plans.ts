/** The statements, of those that the Worker ran, whose plan reads a whole table or a whole index of it. */
export async function findTableScans(db, statements) {
  const { results: schema } = await db.prepare("SELECT type, name, sql FROM sqlite_master").all();
  const tables = schema
    .filter(({ type, name }) => type === "table" && name !== "d1_migrations")
    .map(({ name }) => name);
  const partialIndexes = schema
    .filter(({ type, sql }) => type === "index" && / WHERE /.test(sql))
    .map(({ name }) => name);
  const queries = Object.entries(statements).filter(([sql]) => /^\s*(select|insert|update|delete|with)/i.test(sql));
  if (queries.length === 0) return [];
  const plans = await db.batch(
    queries.map(([sql, count]) => db.prepare(`EXPLAIN QUERY PLAN ${sql}`).bind(...Array(count).fill(null))),
  );
  return plans.flatMap(({ results }, index) =>
    results.flatMap(({ detail }) => {
      const [, table, usedIndex] = /^SCAN (\w+)(?: USING (?:COVERING )?INDEX (\w+))?/.exec(detail) ?? [];
      return tables.includes(table) && !partialIndexes.includes(usedIndex) ? [`${detail}: ${queries[index][0]}`] : [];
    }),
  );
}
