import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { type Unstable_Config, unstable_readConfig } from "wrangler";
import { PACKAGE_ROOT, WRANGLER_CONFIG } from "./paths.ts";

const WRANGLER = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin", "wrangler.js");

export interface WranglerOptions {
  /** Hands it our terminal, so that it shows its progress and can ask questions. */
  visible?: boolean;
  env?: Record<string, string>;
}

/** Runs the project's own wrangler on its `wrangler.toml`, and returns what it printed. */
export async function wrangler(args: string[], { visible, env }: WranglerOptions = {}): Promise<string> {
  const child = spawn(process.execPath, [WRANGLER, ...args, "--config", WRANGLER_CONFIG], {
    // The build command in wrangler.toml is relative to this.
    cwd: PACKAGE_ROOT,
    env: { ...process.env, WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", ...env },
    stdio: visible ? "inherit" : ["ignore", "pipe", "pipe"],
  });
  const end = (): boolean => child.kill();
  process.once("exit", end);
  const [[code], output = "", errors = ""] = await Promise.all([
    once(child, "close"),
    child.stdout ? text(child.stdout) : undefined,
    child.stderr ? text(child.stderr) : undefined,
  ]).finally(() => process.off("exit", end));
  if (code !== 0) throw new Error(`wrangler ${args[0]} failed.\n${errors.trim() || output.trim()}`.trim());
  return output;
}

export function readWranglerConfig(env?: string): Unstable_Config {
  return unstable_readConfig({ config: WRANGLER_CONFIG, env });
}
