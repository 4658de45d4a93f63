// Runs one command over an empty workspace and prints how it ended. `shell-heap.ts` starts it under a heap limit.
import { runShell } from "../src/workspace/shell/run.ts";

const empty = { list: async () => [], directories: async () => [] };
const startedAt = performance.now();
const { stopped, exitCode } = await runShell(empty, process.argv[2], AbortSignal.timeout(60_000));
const outcome = stopped ? "stopped at a limit" : `exit code ${exitCode}`;
console.log(JSON.stringify({ Outcome: outcome, ms: Math.round(performance.now() - startedAt) }));
