import { call } from "../test/support/model/index.ts";

/** A usual amount of data: the first five for each of the people measured, the rest for the deployment. */
export const USUAL = {
  messages: 500,
  conversations: 50,
  files: 200,
  notes: 30,
  schedules: 2,
  accounts: 100,
  turns: 1000,
};

const DAYS = 30;
const DAY_MS = 86_400_000;

/** Adds `count` copies of the rows that `which` picks. `changes` gives columns as SQL of `n`, the copy's number. */
async function copyRows(app, table, which, count, changes) {
  const columns = (await app.sql(`PRAGMA table_info(${table})`)).map(({ name }) => name);
  const values = columns.map((name) => changes[name] ?? (name === "id" ? "NULL" : `"${name}"`));
  await app.sql(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${count})
    INSERT INTO ${table} SELECT ${values} FROM copies CROSS JOIN (SELECT * FROM ${table} WHERE ${which})`);
}

/** Each person has one real turn, by `ask`. What it stored is then copied, until there is `scale` times the usual. */
export async function populate(app, ask, scale) {
  app.model.script = ({ results }) =>
    results.length > 0
      ? "Done. ".repeat(60)
      : {
          calls: [
            call("write", { path: "notes.md", content: "A line of a note.\n".repeat(200 * scale) }),
            call("remember", { note: "Likes oolong tea, brewed for three minutes" }),
            call("schedule", { action: "create", reminder: "Stretch", cron: "0 9 1 1 *", timeZone: "UTC" }),
            call("send_file", { path: "notes.md" }),
          ],
        };
  await ask("Set things up for me, please.");
  await app.settled();
  app.model.script = () => "OK";

  const copy = (table, which, usual, changes) => copyRows(app, table, which, usual * scale, changes);
  const dialogue = "(body ->> 'kind' = 'user' OR body ->> 'stopReason' = 'stop')";
  const [{ last }] = await app.sql("SELECT max(id) AS last FROM transcript");
  const [real, elsewhere] = [`id <= ${last} AND ${dialogue}`, "conversation_key || '-' || n"];
  const then = `created_at - n % ${DAYS} * ${DAY_MS}`;
  await copy("conversations", "true", USUAL.conversations, { key: "key || '-' || n" });
  await copy("transcript", real, USUAL.conversations, { conversation_key: elsewhere, created_at: then });
  await copy("transcript", real, USUAL.messages / 2, { slot: "slot || '-' || n" });
  // As summaries leave it: the model reads only the end of a long conversation.
  await app.sql(`UPDATE conversations SET context_after = coalesce(
    (SELECT id FROM transcript WHERE conversation_key = key ORDER BY id DESC LIMIT 1 OFFSET 100), 0)`);
  await copy("files", "path = 'notes.md'", USUAL.files, { path: "'folder-' || (n % 10) || '/' || n || '.md'" });
  await copy("notes", "true", USUAL.notes, { dedupe_key: "dedupe_key || n" });
  await copy("schedules", "true", USUAL.schedules, { dedupe_key: "dedupe_key || n" });

  await copy("accounts", "id = 'web:owner'", USUAL.accounts, { id: "'web:' || n", role: "'member'" });
  await copy("usage", "scope = 'web:owner'", USUAL.accounts * 10, {
    scope: "'web:' || ((n + 9) / 10)",
    day: "date(day, -(n % 10) || ' days')",
  });
  const ofCopy = "1000 + n";
  await copy("turns", "id = 1", USUAL.turns, { id: ofCopy, created_at: then, ended_at: `${then} + n % 5000` });
  await copy("ledger", "turn_id = 1", USUAL.turns, { id: "id || '-' || n", turn_id: ofCopy });
}
