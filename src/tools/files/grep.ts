import { z } from "zod";
import { head } from "../../text.ts";
import { isText, linesOf } from "../../workspace/content/text.ts";
import { MB } from "../../workspace/limits.ts";
import { resolvePath } from "../../workspace/paths.ts";
import { readEach } from "../../workspace/read-each.ts";
import { readIgnored } from "../../workspace/search/gitignore.ts";
import { type Matcher, Patterns, TooMuchWorkError } from "../../workspace/search/patterns.ts";
import type { FileInfo, Workspace } from "../../workspace/workspace.ts";
import { defineTool } from "../tool.ts";
import { capRows, MAX_BYTES } from "./output.ts";
import { requireDirectory, resultLimit } from "./shared.ts";

const MAX_LINE_LENGTH = 500;
const MAX_CONTEXT = 100;

/** Each file is a subrequest, of a Worker's 10,000. */
const MAX_FILES = 5000;
const MAX_SEARCHED_BYTES = 200 * MB;

interface Row {
  number: number;
  line: string;
  isMatch: boolean;
}

function* rowsOf(bytes: Uint8Array, matches: Matcher, context: number): Generator<Row> {
  const before: Row[] = [];
  let [number, shownUntil] = [0, 0];
  for (const line of isText(bytes) ? linesOf(bytes) : []) {
    const row = { number: ++number, line, isMatch: matches(line) };
    if (row.isMatch) shownUntil = number + context;
    if (number <= shownUntil) yield* [...before.splice(0), row];
    else if (before.push(row) > context) before.shift();
  }
}

/** The files to search, and the start of their paths that rows leave out. */
async function targetsOf(
  workspace: Workspace,
  { path = ".", glob }: { path?: string; glob?: string },
  patterns: Patterns,
): Promise<[FileInfo[], string]> {
  const file = await workspace.stat(resolvePath(path));
  if (file) return [[file], file.path.slice(0, file.path.lastIndexOf("/") + 1)];
  const listing = await requireDirectory(workspace, path);
  const isIgnored = await readIgnored(workspace, listing, patterns);
  const matches = patterns.glob(glob?.replace(/^!/, "") || "*");
  const isWanted = (each: string): boolean =>
    !glob || matches(each.slice(listing.prefix.length)) !== glob.startsWith("!");
  return [listing.files.filter((each) => isWanted(each.path) && !isIgnored(each.path)), listing.prefix];
}

export const grep = defineTool({
  name: "grep",
  description: "Search the contents of text files. Rows are path:line: text. Honours .gitignore.",
  parameters: z.object({
    pattern: z.string().describe("A regular expression, without look-around or back-references"),
    path: z.string().optional().describe("File or directory to search"),
    glob: z.string().optional().describe("Only files that match, such as *.md"),
    ignoreCase: z.boolean().optional(),
    literal: z.boolean().optional().describe("Take the pattern as plain text"),
    context: z.number().optional().describe("Lines to show before and after each match"),
    limit: resultLimit(100),
  }),
  status: ({ pattern }) => `Searching for ${pattern}`,
  async run(args, workspace: Workspace, { signal }) {
    const patterns = new Patterns();
    const matches = patterns.regex(args.pattern, args);
    const context = Math.min(Math.max(0, Math.floor(args.context ?? 0)), MAX_CONTEXT);
    const [files, prefix] = await targetsOf(workspace, args, patterns);
    const rows: string[] = [];
    let [found, lastMatchAt, shownLength, searchedFiles, searchedBytes, isShortened] = [0, 0, 0, 0, 0, false];
    const result = (limit?: number, notice?: string): string =>
      capRows(rows, limit, isShortened && `Lines are cut at ${MAX_LINE_LENGTH} characters. Use read for more.`, notice);
    try {
      for await (const [file, bytes] of readEach(workspace, files)) {
        signal.throwIfAborted();
        if (searchedFiles >= MAX_FILES || searchedBytes > MAX_SEARCHED_BYTES) throw new TooMuchWorkError();
        const name = file.path.slice(prefix.length);
        lastMatchAt = Number.NEGATIVE_INFINITY;
        for (const { number, line, isMatch } of rowsOf(bytes, matches, context)) {
          if (isMatch && ++found > args.limit) return result(args.limit);
          if (isMatch) lastMatchAt = number;
          // What leads up to a match past the limit is not shown.
          else if (found === args.limit && number > lastMatchAt + context) continue;
          // A copy, since a slice would keep the whole of its source in memory.
          const text = line.length > MAX_LINE_LENGTH ? `${head(line, MAX_LINE_LENGTH)}… [cut]` : line;
          const row = Buffer.from(isMatch ? `${name}:${number}: ${text}` : `${name}-${number}- ${text}`).toString();
          isShortened ||= text !== line;
          rows.push(row);
          shownLength += row.length;
          if (shownLength > MAX_BYTES) return result();
        }
        searchedFiles++;
        searchedBytes += file.size;
      }
    } catch (error) {
      if (!(error instanceof TooMuchWorkError)) throw error;
      return result(undefined, `Stopped after ${searchedFiles} of ${files.length} files. ${error.message}`);
    }
    return result() || "No matches found.";
  },
});
