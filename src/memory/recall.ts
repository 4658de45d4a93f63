import type { Database } from "../store/database.ts";
import type { ToolResult } from "../store/entries.ts";
import { findPassages, type Passage } from "../store/recall.ts";
import type { WorkspaceRow } from "../store/schema/workspaces.ts";
import { foldCase } from "../store/text-search.ts";
import { localTime, quoted } from "../text.ts";

const MAX_TERMS = 32;
const MAX_PASSAGES = 10;
const HEADING = "From notes and past conversations, best match first:";

/** Scripts that do not part their words with spaces, or that join particles to them. */
const UNSPACED = /([\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]+)/u;

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length < 2 ? characters : characters.slice(1).map((second, index) => characters[index] + second);
}

/** The whole query, so that an exact phrase ranks first, and then its words. */
export function termsOf(query: string): string[] {
  const phrase = foldCase(query.normalize("NFC").trim());
  const words = (phrase.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])
    .flatMap((word) => word.split(UNSPACED))
    .flatMap((run) => (UNSPACED.test(run) ? pairsOf(run) : run.length > 1 ? [run] : []));
  return [...new Set([phrase, ...words])].slice(0, MAX_TERMS);
}

function render(passage: Passage, timeZone: string | null): string {
  const { source, sender, outside, createdAt, excerpt, start, length } = passage;
  const speakers = { note: "note", user: sender ?? "task", assistant: "you", notice: "you", result: "tool result" };
  const text = (start > 1 ? "…" : "") + excerpt + (start + excerpt.length <= length ? "…" : "");
  const shown = outside === "read" ? quoted(text, "a page, a payload or another service") : text;
  return `- ${localTime(createdAt, timeZone).slice(0, 16)}, ${speakers[source]}: ${shown.replace(/\n+/g, "\n  ")}`;
}

export async function recall(
  db: Database,
  workspace: WorkspaceRow,
  query: string,
  turnId: number,
): Promise<ToolResult> {
  const passages = await findPassages(db, {
    workspaceId: workspace.id,
    terms: termsOf(query),
    exceptTurnId: turnId,
    exceptResults: HEADING,
    limit: MAX_PASSAGES * 4,
  });
  if (passages.length === 0) return { text: "Nothing matches. Try other words, or grep the files." };
  // People repeat themselves, and a forked sub-agent holds a copy of its parent's history.
  const shown = passages
    .filter(({ excerpt }, index) => passages.findIndex((other) => other.excerpt === excerpt) === index)
    .slice(0, MAX_PASSAGES);
  return {
    text: [HEADING, ...shown.map((passage) => render(passage, workspace.timeZone))].join("\n"),
    // A stranger's text is no safer for having been read before.
    outside: shown.some(({ outside }) => outside) ? "relayed" : undefined,
  };
}
