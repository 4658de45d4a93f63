import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePorts, LOOPBACK, untilUp } from "../../../cli/server.ts";

const TOKEN = "test-sandbox-agent-token";

/** The real server, from its npm package, with a temporary home. */
export async function startSandboxAgent() {
  const home = mkdtempSync(join(tmpdir(), "wasatch-sandbox-agent-"));
  // The package's binary is not executable where install scripts are off.
  const binary = join(home, "sandbox-agent");
  const packaged = `@sandbox-agent/cli-${process.platform}-${process.arch}/bin/sandbox-agent`;
  copyFileSync(createRequire(import.meta.url).resolve(packaged), binary);
  chmodSync(binary, 0o755);

  const [port] = await freePorts(1);
  const url = `http://${LOOPBACK}:${port}`;
  const server = spawn(binary, ["server", "--host", LOOPBACK, "--port", port, "--token", TOKEN, "--no-telemetry"], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home },
    stdio: "ignore",
  });
  const exited = once(server, "exit");
  await untilUp(() => fetch(`${url}/v1/health`));
  return {
    home,
    settings: { SANDBOX_AGENT_URL: url, SANDBOX_AGENT_TOKEN: TOKEN },
    async stop() {
      server.kill("SIGKILL");
      await exited;
      rmSync(home, { recursive: true, force: true });
    },
  };
}
