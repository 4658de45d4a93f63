// This runs before anything is installed and under an old Node, so it is plain JavaScript with no dependencies.
import { spawn, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = dirname(dirname(fileURLToPath(import.meta.url)));
const shell = process.platform === "win32";

export function isNodeNewEnough() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}

export function succeeds(command, args) {
  return spawnSync(command, args, { cwd: root, shell, stdio: ["ignore", 2, 2] }).status === 0;
}

export function fail(message) {
  console.error(message);
  process.exit(1);
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === "EPERM";
  }
}

/** Installs what is missing while no other command does, since two installs would empty each other's folders. */
export function installOnce(isInstalled, install) {
  const claims = join(root, ".installing");
  const mine = join(claims, String(process.pid));
  for (let round = 0; !isInstalled(); round++) {
    mkdirSync(claims, { recursive: true });
    writeFileSync(mine, "");
    const other = readdirSync(claims).find((pid) => Number(pid) !== process.pid && isRunning(Number(pid)));
    if (!other && !isInstalled()) install();
    rmSync(mine);
    if (!other) return;
    if (round === 5) console.error(`Waiting for process ${other} to install. If it is not ours, delete ${claims}.`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100 + Math.random() * 400);
  }
}

/** The folder of a Node that wrangler accepts, installed into `.node/` if this one is too old. */
export function nodeFolder() {
  if (isNodeNewEnough()) return dirname(process.execPath);
  const prefix = join(root, ".node");
  const find = () =>
    [join(prefix, "bin"), join(prefix, "node_modules", "node", "bin")].find(
      (folder) => spawnSync(join(folder, "node"), ["--version"]).status === 0,
    );
  installOnce(find, () => installNode(prefix));
  return find() ?? fail("Could not install Node. Install Node 22.19 or newer and try again.");
}

function installNode(prefix) {
  console.error(`Node ${process.versions.node} is too old for wrangler. Installing Node 24 into ${prefix} …`);
  if (
    !succeeds("micromamba", ["create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", "nodejs=24"])
  ) {
    succeeds("npm", ["install", "--prefix", prefix, "--no-save", "--no-package-lock", "node@24"]);
  }
}

export function prependToPath(...folders) {
  process.env.PATH = [...folders, process.env.PATH].join(delimiter);
}

/** Runs a command in this process's place: signals go to it, and its exit code becomes ours. */
export function handOver(command, args) {
  // Only npm's `.cmd` shims need a shell, which would split arguments at spaces.
  const child = spawn(command, args, { stdio: "inherit", shell: shell && command !== "node" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(`Could not run ${command}: ${error.message}`));
  child.on("exit", (code) => process.exit(code ?? 1));
}
