#!/usr/bin/env node
// The `wasatch` command. The package ships its TypeScript as it is, so there is no build to run on install.
import { handOver, isNodeNewEnough, nodeFolder, prependToPath } from "./toolchain.mjs";

prependToPath(nodeFolder());
if (isNodeNewEnough()) {
  const { register } = await import("tsx/esm/api");
  // The current folder's tsconfig.json, if it has one, is someone else's.
  register({ tsconfig: false });
  await import("./main.ts");
} else {
  handOver("node", process.argv.slice(1));
}
