// Builds the Worker as a deploy would, for production and for staging, and holds its size to the budget.
import { execFileSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";

const MOST_KIB = 2441;

for (const environment of ["", "staging"]) {
  const output = execFileSync("wrangler", ["deploy", "--dry-run", `--env=${environment}`], { encoding: "utf8" });
  const size = Number(/gzip: ([\d.]+) KiB/.exec(stripVTControlCharacters(output))?.[1]);
  console.log(`The ${environment || "production"} bundle is ${size} of at most ${MOST_KIB} KiB gzipped (2.5 MB).`);
  if (!(size <= MOST_KIB)) throw new Error(`The bundle is over its budget, or was not measured:\n${output}`);
}
