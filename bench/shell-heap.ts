import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { RUNAWAYS } from "../test/support/runaways.ts";

const HEAP_MB = 64;
const onLargeFile = (command) => `seq 30000 | sed 's/$/ some words in here,12345/' > f; ${command}`;

const LARGEST_WORK = {
  "cat | tr | wc on 0.9 MB": onLargeFile("cat f | tr a-z A-Z | wc"),
  "sort | uniq -c on 0.9 MB": onLargeFile("sort f | uniq -c | sort -rn | head"),
  "sed s///g on 0.9 MB": onLargeFile("sed -i 's/e/E/g' f"),
  "awk on 0.9 MB": onLargeFile("awk -F, '{ sum += $2 } END { print sum }' f"),
  "jq on 0.9 MB": onLargeFile("jq -R . f | wc"),
};

/** just-bash counts none of these, so they show what the limits do not stop. */
const UNCOUNTED = {
  "a sed loop that doubles its line": "echo x | sed ':a; s/x/xx/g; ta'",
  "900 large strings in awk": `printf '%0900000d' 0 | awk '{ for (i = 0; i < 900; i++) a[i] = toupper(i $0 "a") }'`,
  "900 large strings in jq": `jq -n '[range(900) | tostring + "x" * 900000 | ascii_upcase] | length'`,
};

/** Local workerd enforces no memory limit, so the shell runs here in Node, with half of an isolate's 128 MB. */
export function measureShellHeap() {
  return Object.entries({ ...LARGEST_WORK, ...RUNAWAYS, ...UNCOUNTED }).map(([name, command]) => {
    const args = [`--max-old-space-size=${HEAP_MB}`, join(import.meta.dirname, "shell-case.ts"), command];
    const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
    if (!stdout && !stderr.includes("out of memory")) throw new Error(stderr);
    return { [`In a ${HEAP_MB} MB heap`]: name, ...(stdout ? JSON.parse(stdout) : { Outcome: "out of memory" }) };
  });
}
