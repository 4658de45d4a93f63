import { type SQL, type SQLWrapper, sql } from "drizzle-orm";

/** D1 allows an expression 100 levels, and counts them twice in a subquery. One alphabet needs no more than this. */
const MAX_REPLACEMENTS = 40;

/** Letters that are not simply the capital of what they fold to. */
const IRREGULAR = ["ß", "ẞ", "ς", "İ", "ı"];

/** The same for all spellings of a text that differ only in letter case. */
export function foldCase(text: string): string {
  // By way of capitals, and letter by letter, so that ß meets ss and a final ς meets σ.
  return text.replace(/./gsu, (letter) =>
    letter === "İ" ? "i" : letter.toLowerCase().toUpperCase().toLowerCase().normalize("NFC"),
  );
}

function literal(text: string): SQL {
  return sql.raw(`char(${[...text].map((letter) => letter.codePointAt(0)).join(", ")})`);
}

/** SQLite's `lower` knows only ASCII. These are the other letters that fold to something in the terms. */
function lettersToReplace(terms: string[]): string[] {
  const wanted = terms.join(" ");
  const capitals = [...wanted].map((letter) => letter.toUpperCase()).filter((letter) => /^\P{ASCII}$/u.test(letter));
  return [...new Set([...IRREGULAR, ...capitals])].filter(
    (letter) => letter !== foldCase(letter) && wanted.includes(foldCase(letter)),
  );
}

/** `foldCase` in SQL, as far as it matters for finding the folded `terms`. */
export function foldedFor(text: SQLWrapper, terms: string[]): SQL {
  return lettersToReplace(terms)
    .slice(0, MAX_REPLACEMENTS)
    .reduce(
      (inner, letter) => sql`replace(${inner}, ${literal(letter)}, ${literal(foldCase(letter))})`,
      sql`lower(${text})`,
    );
}

/** False only for text that holds none of the folded `terms`, in any letter case. */
export function mayHoldAny(text: SQLWrapper, terms: string[]): SQL {
  if (lettersToReplace(terms).length > MAX_REPLACEMENTS) return sql`true`;
  return sql`EXISTS (SELECT 1 FROM json_each(${JSON.stringify(terms)}) AS term WHERE instr(${foldedFor(text, terms)}, term.value))`;
}
