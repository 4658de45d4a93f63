import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { startStandIn } from "../engine/server.ts";
import { freePorts, type Listening, LOOPBACK, untilUp } from "../server.ts";

export interface Engine extends Listening {
  kind: "Inngest dev server" | "built-in engine";
}

/** npm puts the optional `inngest-cli` package's binary on the PATH, under both names. */
function findDevServer(): string | undefined {
  return ["inngest", "inngest-cli"].find((command) => spawnSync(command, ["version"]).status === 0);
}

async function startDevServer(command: string, folder: string): Promise<Listening> {
  const flags = ["--port", "--connect-gateway-port", "--connect-gateway-grpc-port", "--connect-executor-grpc-port"];
  const ports = await freePorts(flags.length);
  const args = ["dev", "--host", LOOPBACK, "--no-discovery", "--no-poll", "--persist", "--retry-interval", "2"];
  const child = spawn(command, [...args, ...flags.flatMap((flag, index) => [flag, String(ports[index])])], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, DO_NOT_TRACK: "1" },
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  const endChild = (): boolean => child.kill();
  process.once("exit", endChild);
  const url = `http://${LOOPBACK}:${ports[0]}`;
  await untilUp(() => fetch(`${url}/dev`));
  return {
    url,
    async stop() {
      process.off("exit", endChild);
      child.kill();
      const impatience = setTimeout(() => child.kill("SIGKILL"), 3000);
      await exited;
      clearTimeout(impatience);
    },
  };
}

/** The official dev server if it is installed, and otherwise our stand-in. */
export async function startEngine(dataDir: string): Promise<Engine> {
  const command = findDevServer();
  const folder = join(dataDir, command ? "inngest" : "engine");
  mkdirSync(folder, { recursive: true });
  if (command) return { ...(await startDevServer(command, folder)), kind: "Inngest dev server" };
  return { ...(await startStandIn(folder)), kind: "built-in engine" };
}

/** Registers the Worker's functions with whichever engine its settings name. */
export async function syncApp(workerUrl: string): Promise<void> {
  const response = await fetch(`${workerUrl}/api/inngest`, { method: "PUT" });
  if (!response.ok) throw new Error(`Could not sync with Inngest: ${response.status} ${await response.text()}`);
}

export async function sendEvent(engineUrl: string, event: { name: string; data: object }): Promise<void> {
  const response = await fetch(`${engineUrl}/e/local`, { method: "POST", body: JSON.stringify(event) });
  if (!response.ok) throw new Error(`The engine refused ${event.name}: ${response.status} ${await response.text()}`);
}
