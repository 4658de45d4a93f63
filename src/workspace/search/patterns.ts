import { RE2JS } from "re2js";
import { WorkspaceError } from "../paths.ts";

/** Patterns come from a model or a file. A backtracking engine could hang the isolate on one, so RE2 runs them all. */

const MAX_PATTERN_LENGTH = 1000;
const MAX_INSTRUCTIONS = 2000;

/** Characters times instructions, which bounds RE2's worst case: some ten seconds. */
const WORK_BUDGET = 1_000_000_000;

export type Matcher = (text: string) => boolean;

export class TooMuchWorkError extends WorkspaceError {
  constructor() {
    super("The search is too large. Narrow the path, or simplify the pattern.");
  }
}

/** Makes the matchers of one search, which share one budget. */
export class Patterns {
  #work = 0;

  regex(pattern: string, { ignoreCase = false, literal = false } = {}): Matcher {
    if (pattern.length > MAX_PATTERN_LENGTH)
      throw new WorkspaceError(`A pattern can be at most ${MAX_PATTERN_LENGTH} characters.`);
    if (literal || !/[\\^$.*+?()[\]{}|]/.test(pattern)) {
      const lower = pattern.toLowerCase();
      return (text) => (ignoreCase ? text.toLowerCase().includes(lower) : text.includes(pattern));
    }
    return this.#compile(pattern, ignoreCase);
  }

  /** Without a slash, a glob matches names at any depth. With one, it is anchored. */
  glob(glob: string, { ignoreCase = false, braces = true } = {}): Matcher {
    const source = sourceOfGlob(glob.replace(/^\.?\//, ""), braces);
    const matches = this.regex(`(?s)^${source}$`, { ignoreCase });
    return glob.includes("/") ? matches : (path) => matches(path.slice(path.lastIndexOf("/") + 1));
  }

  #compile(pattern: string, ignoreCase: boolean): Matcher {
    let compiled: RE2JS;
    try {
      compiled = RE2JS.compile(RE2JS.translateRegExp(pattern), ignoreCase ? RE2JS.CASE_INSENSITIVE : 0);
    } catch (error) {
      const cause = error instanceof Error ? error.message : String(error);
      throw new WorkspaceError(`Invalid pattern (${cause}). Look-around and back-references are not supported.`);
    }
    const instructions = compiled.programSize();
    if (instructions > MAX_INSTRUCTIONS) throw new WorkspaceError("The pattern is too complex. Use smaller repeats.");
    return (text) => {
      this.#work += (text.length + 1) * instructions;
      if (this.#work > WORK_BUDGET) throw new TooMuchWorkError();
      return compiled.test(text);
    };
  }
}

const GLOB_TOKEN = /(?<=^|\/)\*\*(?:\/|$)|\*+|\\.|\[[!^]?\]?[^\]]*\]|./gsu;

function sourceOfGlob(glob: string, braces: boolean): string {
  let depth = 0;
  return glob.slice(0, MAX_PATTERN_LENGTH).replace(GLOB_TOKEN, (token: string, at: number) => {
    if (token === "**/") return "(?:.*/)?";
    if (token === "**" && at + 2 === glob.length && (at === 0 || glob[at - 1] === "/")) return ".+";
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    if (token.length > 2 && token.startsWith("[")) return token.replace(/^\[!/, "[^");
    if (braces && token === "{" && glob.includes("}", at)) {
      depth++;
      return "(?:";
    }
    if (depth > 0 && token === ",") return "|";
    if (depth > 0 && token === "}") {
      depth--;
      return ")";
    }
    return RE2JS.quote(token.replace(/^\\(?=.)/s, ""));
  });
}
