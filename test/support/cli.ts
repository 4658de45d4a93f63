import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../../cli/paths.ts";

/** Starts the real `wasatch` command in a folder, with none of this machine's settings. `output` grows as it prints. */
export function spawnCli(args, { cwd, env, input, detached }) {
  const child = spawn(process.execPath, [join(PACKAGE_ROOT, "cli", "bin.mjs"), ...args], {
    cwd,
    detached,
    env: { PATH: process.env.PATH, HOME: cwd, NO_COLOR: "1", ...env },
  });
  child.stdin.end(input);
  const run = { child, output: "", ended: once(child, "close").then(([code]) => ({ code, output: run.output })) };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      if (process.env.SHOW_LOGS) process.stdout.write(text);
      run.output += text;
    });
  }
  return run;
}

/** Runs it to its end, and returns `{ code, output }`. */
export const runCli = (args, options) => spawnCli(args, options).ended;
