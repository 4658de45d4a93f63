import { execFile, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { PACKAGE_ROOT } from "../../cli/paths.ts";

test("commands that start together in a fresh clone install once, whatever a killed one left", async () => {
  const clone = mkdtempSync(join(tmpdir(), "wasatch-clone-"));
  onTestFinished(() => rmSync(clone, { recursive: true }));
  for (const path of ["cli/bootstrap.mjs", "cli/toolchain.mjs", "package-lock.json"])
    cpSync(join(PACKAGE_ROOT, path), join(clone, path));
  mkdirSync(join(clone, ".installing"));
  writeFileSync(join(clone, ".installing", String(spawnSync("true").pid)), "");
  // The npm beside Node is the one that runs. This one notes each install, and takes a while.
  writeFileSync(join(clone, "npm"), "#!/bin/sh\necho $1 >>installs; sleep 0.5; mkdir node_modules\n", { mode: 0o755 });
  const asIfHere = `data:text/javascript,process.execPath=${JSON.stringify(join(clone, "node"))}`;

  const run = () =>
    promisify(execFile)(process.execPath, ["--import", asIfHere, "cli/bootstrap.mjs", "ls", "-A", "node_modules"], {
      cwd: clone,
    });
  const outputs = (await Promise.all([run(), run(), run()])).map(({ stdout }) => stdout);
  expect(outputs).toEqual(Array(3).fill(".wasatch-lock\n"));
  expect(readFileSync(join(clone, "installs"), "utf8")).toBe("ci\n");
});
