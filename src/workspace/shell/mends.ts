import { type CustomCommand, defineCommand } from "just-bash/browser";
import { MAX_DIFF_LINES } from "./limits.ts";

/** Where just-bash's own commands would give a wrong answer without a word, refuse a common spelling, or hang. */

const AWK_OPTIONS_WITH_VALUE = new Set(["-F", "-v", "-f"]);
const AWK_SEPARATOR = /^(FS|OFS|ORS|RS|SUBSEP)=/;

/** A string, a pattern, or `length` with no parentheses. */
const AWK_TOKEN = /"(?:\\.|[^"\\])*"|(?<=(?:^|[~(,!{};&|\n])\s{0,8})\/(?:\\.|[^/\\\n])+\/|\blength\b(?!\s*\()/g;

/** Its awk takes a bare `length` for an empty variable, and ignores separators set by `-v`. */
function forAwk(args: string[]): string[] {
  const program = args.findIndex((arg, at) => !arg.startsWith("-") && !AWK_OPTIONS_WITH_VALUE.has(args[at - 1] ?? ""));
  if (args.includes("-f")) return args;
  const separators = args.slice(0, program).flatMap((arg) => AWK_SEPARATOR.exec(arg)?.[1] ?? []);
  const prelude = separators.map((name) => `BEGIN { ${name} = given_${name} }\n`).join("");
  return args.map((arg, at) => {
    if (at === program) return prelude + arg.replace(AWK_TOKEN, (token) => (token === "length" ? "length($0)" : token));
    return at < program ? arg.replace(AWK_SEPARATOR, "given_$&") : arg;
  });
}

/** Its paste needs to be told to read the pipe. */
function forPaste(args: string[]): string[] {
  const hasInput = args.some((arg, at) => !/^-./.test(arg) && !/^-s?d$/.test(args[at - 1] ?? ""));
  return hasInput ? args : [...args, "-"];
}

/** Its xargs takes `-n 1` but not `-n1`. What follows the options belongs to another command. */
function forXargs([option, ...rest]: string[]): string[] {
  if (!option?.startsWith("-")) return option === undefined ? [] : [option, ...rest];
  const [, flag, joined] = /^(-[nIPd])(.*)$/s.exec(option) ?? [];
  return [...(flag ? [flag, joined || (rest.shift() ?? "")] : [option]), ...forXargs(rest)];
}

function respelling(name: string, respell: (args: string[]) => string[]): CustomCommand {
  return defineCommand(name, async (args, { origCommand }) => {
    if (!origCommand) throw new Error(`just-bash no longer has ${name}.`);
    return origCommand(respell(args));
  });
}

function countShared(a: string[], b: string[]): number {
  const differsAt = a.findIndex((line, at) => line !== b[at]);
  return differsAt < 0 ? a.length : differsAt;
}

/** Its diff takes time with the square of the lines that differ, and no limit of its own counts that. */
function boundedDiff(stop: (reason: string) => never): CustomCommand {
  let budget = MAX_DIFF_LINES ** 2;
  return defineCommand("diff", async (args, { origCommand, fs, cwd, stdin }) => {
    if (!origCommand) throw new Error("just-bash no longer has diff.");
    const textOf = async (path: string): Promise<string> =>
      path === "-" ? String(stdin) : fs.readFile(fs.resolvePath(cwd, path)).catch(() => "");
    const texts = await Promise.all(args.filter((arg) => !/^-./.test(arg)).map(textOf));
    const [left = [], right = []] = texts.map((text) => text.split("\n"));
    const shared = countShared(left, right) + countShared(left.toReversed(), right.toReversed());
    budget -= Math.max(0, left.length - shared, right.length - shared) ** 2;
    if (budget < 0) stop(`One command can compare about ${MAX_DIFF_LINES} lines that differ.`);
    return origCommand(args);
  });
}

/** For one script, which `stop` ends. */
export function mendedCommands(stop: (reason: string) => never): CustomCommand[] {
  return [respelling("awk", forAwk), respelling("paste", forPaste), respelling("xargs", forXargs), boundedDiff(stop)];
}
