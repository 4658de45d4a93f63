import { linesOf } from "../content/text.ts";
import { ancestorsOf, WorkspaceError } from "../paths.ts";
import { readEach } from "../read-each.ts";
import type { FileInfo, Workspace } from "../workspace.ts";
import type { Matcher, Patterns } from "./patterns.ts";

const NAME = ".gitignore";
const MAX_RULES = 2000;

interface Rule {
  matches: Matcher;
  ignores: boolean;
  onlyDirectories: boolean;
}

function ruleOf(line: string, patterns: Patterns): Rule[] {
  const text = line.trimEnd();
  if (!text || text.startsWith("#")) return [];
  try {
    const matches = patterns.glob(text.replace(/^!|\/$/g, ""), { braces: false });
    return [{ matches, ignores: !text.startsWith("!"), onlyDirectories: text.endsWith("/") }];
  } catch (error) {
    // Git, too, passes over a line that is no pattern.
    if (error instanceof WorkspaceError) return [];
    throw error;
  }
}

/**
 * Which paths below `prefix` the `.gitignore` files in, above and below it hide. A directory's path ends in a slash.
 * The directory itself was asked for by name, so it is never hidden.
 */
export async function readIgnored(
  workspace: Workspace,
  { prefix, files }: { prefix: string; files: FileInfo[] },
  patterns: Patterns,
): Promise<Matcher> {
  const basesOf = (path: string): string[] => ["", ...ancestorsOf(path).map((parent) => `${parent}/`)];
  const above = await Promise.all(
    basesOf(prefix)
      .slice(0, -1)
      .map((base) => workspace.stat(base + NAME)),
  );
  const sources = [
    ...above.filter((file) => file !== undefined),
    ...files.filter(({ path }) => `/${path}`.endsWith(`/${NAME}`)),
  ];
  const rulesByBase = new Map<string, Rule[]>();
  let count = 0;
  for await (const [{ path }, bytes] of readEach(workspace, sources)) {
    const rules: Rule[] = [];
    for (const line of linesOf(bytes)) if (count++ < MAX_RULES) rules.push(...ruleOf(line, patterns));
    rulesByBase.set(path.slice(0, -NAME.length), rules);
  }

  const known = new Map<string, boolean>([[prefix, false]]);
  function decide(entry: string): boolean {
    const path = entry.replace(/\/$/, "");
    const bases = basesOf(path);
    if (isIgnored(bases.at(-1) ?? "") || (entry !== path && `/${entry}`.endsWith("/.git/"))) return true;
    for (const base of bases.toReversed()) {
      const rule = rulesByBase
        .get(base)
        ?.findLast((each) => (entry !== path || !each.onlyDirectories) && each.matches(path.slice(base.length)));
      if (rule) return rule.ignores;
    }
    return false;
  }
  function isIgnored(entry: string): boolean {
    const verdict = known.get(entry) ?? decide(entry);
    known.set(entry, verdict);
    return verdict;
  }
  return isIgnored;
}
