import { z } from "zod";
import type { Config } from "../config/index.ts";
import { MAX_PRINTED_BYTES, type Machine, type Provider, programFailure, SandboxError } from "./provider.ts";
import { runnerOn } from "./runner.ts";

const finished = z.object({ exitCode: z.number().nullish(), stdout: z.string(), stderr: z.string() });

/** The owner's own machine, through a `sandbox-agent` server. Each workspace has a folder there, and no more. */
export function sandboxAgentProvider(config: Config): Provider | undefined {
  const { SANDBOX_AGENT_URL: server, SANDBOX_AGENT_TOKEN: token } = config;
  if (!server) return undefined;

  async function request(method: string, path: string, signal: AbortSignal, body?: Blob): Promise<Response> {
    const headers: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(`${server}/v1${path}`, { method, headers, body, signal });
    if (response.ok) return response;
    await response.body?.cancel();
    if (response.status === 401) throw new SandboxError("sandbox-agent refused the token in SANDBOX_AGENT_TOKEN.");
    throw new Error(`sandbox-agent answered ${response.status} to ${method} ${path.replace(/\?.*/, "")}`);
  }

  const fileAt = (path: string): string => `/fs/file?${new URLSearchParams({ path })}`;

  const machineOf = (id: string): Machine => ({
    id,
    async exec(args, signal) {
      // Through `env`, a missing program is an exit status and not a fault of the server's.
      const run = JSON.stringify({ command: "env", args, timeoutMs: 60_000, maxOutputBytes: MAX_PRINTED_BYTES });
      const response = await request("POST", "/processes/run", signal, new Blob([run], { type: "application/json" }));
      const { exitCode, stdout, stderr } = finished.parse(await response.json());
      if (exitCode !== 0) throw programFailure(exitCode, stderr);
      return stdout;
    },
    async upload(path, content, signal) {
      await (await request("PUT", fileAt(path), signal, content)).body?.cancel();
    },
    download: async (path, signal) => (await request("GET", fileAt(path), signal)).body,
    rest: async () => {},
  });

  return {
    name: "sandbox-agent",
    usdPerHour: 0,
    idleMs: 0,
    open: async (id) => machineOf(id ?? crypto.randomUUID().slice(0, 13)),
    destroy: (id) => runnerOn(machineOf(id), AbortSignal.timeout(60_000)).destroy(),
    async check(signal) {
      await machineOf("").exec(["python3", "--version"], signal);
    },
  };
}
