import { sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import type { Outside } from "./entries.ts";
import { foldedFor } from "./text-search.ts";

const EXCERPT_CHARS = 700;

export interface Search {
  workspaceId: string;
  /** Case-folded. A passage needs only one of them. */
  terms: string[];
  /** The running turn is left out: its question would always match best. */
  exceptTurnId: number;
  /** So are tool results that start with this, which only repeat an earlier search. */
  exceptResults: string;
  limit: number;
}

export interface Passage {
  source: "note" | "user" | "assistant" | "notice" | "result";
  sender: string | null;
  outside: Outside | null;
  createdAt: number;
  excerpt: string;
  /** Where the excerpt starts in the whole text, from 1, and how long that text is. */
  start: number;
  length: number;
}

const entryText = sql`iif(body ->> 'kind' = 'assistant',
  (SELECT group_concat(value ->> 'text', '') FROM json_each(body, '$.content')), body ->> 'text')`;

/**
 * Reads one workspace's notes and transcripts once, inside the database, so that nothing has to be indexed
 * as messages arrive. A passage scores for each term that it holds: more for a rare one, less if it is long
 * or a tool's output. Notes go by their negated id, which keeps them apart from transcript entries.
 */
export async function findPassages(db: Database, search: Search): Promise<Passage[]> {
  const { workspaceId, terms, exceptTurnId, exceptResults, limit } = search;
  // An OFFSET keeps SQLite from merging a subquery into the next, which would repeat its work for each term.
  return db.all<Passage>(sql`
    WITH passages AS (
      SELECT -id AS id, 1.2 AS weight, text, created_at FROM notes WHERE workspace_id = ${workspaceId}
      UNION ALL
      SELECT transcript.id, iif(body ->> 'kind' = 'result', 0.6, 1), ${entryText}, transcript.created_at
      FROM conversations CROSS JOIN transcript ON conversation_key = conversations.key
      WHERE workspace_id = ${workspaceId} AND turn_id IS NOT ${exceptTurnId}
        AND CASE body ->> 'kind' WHEN 'result' THEN instr(body ->> 'text', ${exceptResults}) <> 1
          ELSE body ->> 'kind' IN ('user', 'assistant', 'notice') END
    ), folded AS (
      SELECT id, weight, created_at, ${foldedFor(sql`text`, terms)} AS text FROM passages LIMIT -1 OFFSET 0
    ), hits AS (
      SELECT folded.id, created_at, weight / ln(200 + length(text)) AS weight, instr(text, term.value) AS position,
        count(*) OVER (PARTITION BY term.key) AS with_term, count(*) OVER () AS total
      FROM folded CROSS JOIN json_each(${JSON.stringify(terms)}) AS term WHERE instr(text, term.value)
    ), best AS (
      -- Beside a lone min(), a bare column comes from that same row: the excerpt is around the rarest term.
      SELECT id, created_at, sum(weight * ln(1 + 1.0 * total / with_term)) AS score, min(with_term),
        max(1, position - ${EXCERPT_CHARS / 2}) AS start
      FROM hits GROUP BY id ORDER BY score DESC, created_at DESC LIMIT ${limit}
    ), found AS (
      SELECT best.*, coalesce(body ->> 'kind', 'note') AS source, body ->> '$.sender.name' AS sender,
        body ->> 'outside' AS outside, coalesce(notes.text, ${entryText}) AS text
      FROM best LEFT JOIN notes ON notes.id = -best.id LEFT JOIN transcript ON transcript.id = best.id
    )
    SELECT source, sender, outside, created_at AS createdAt, start, length(text) AS length,
      substr(text, start, ${EXCERPT_CHARS}) AS excerpt
    FROM found ORDER BY score DESC, created_at DESC`);
}
