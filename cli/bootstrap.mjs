#!/usr/bin/env node
// Runs a command in a checkout, with the project's packages installed and a new enough Node on its PATH.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail, handOver, installOnce, nodeFolder, prependToPath, root, succeeds } from "./toolchain.mjs";

function installPackages() {
  const wanted = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  const stamp = join(root, "node_modules", ".wasatch-lock");
  const isInstalled = () => existsSync(stamp) && readFileSync(stamp, "utf8") === wanted;
  installOnce(isInstalled, () => {
    console.error("Installing packages …");
    // `ci` installs exactly the lockfile, where `install` could pick an old wrangler to suit an old Node.
    if (!succeeds("npm", ["ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"]))
      fail("npm ci failed.");
    writeFileSync(stamp, wanted);
  });
}

prependToPath(nodeFolder(), join(root, "node_modules", ".bin"));
installPackages();

const [command, ...args] = process.argv.slice(2);
handOver(command, args);
