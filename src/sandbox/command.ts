import { createHash } from "node:crypto";
import { claimCommand } from "../store/sandboxes.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Tenancy, withMachine } from "./hold.ts";
import { SandboxError } from "./provider.ts";
import { type Outcome, runnerOn } from "./runner.ts";
import { type Notes, pull, push } from "./sync.ts";

/** Allowed on top of a command's own time, for waking the machine and moving files. */
export const OVERHEAD_MS = 180_000;

const STOP_MS = 15_000;

export interface Sandbox extends Tenancy {
  files: Workspace;
  /** Files that need more care: one call's unsaved change to them must not be saved by a later call. */
  isGuarded(path: string): boolean;
  mayChange(path: string): boolean;
}

export interface Command {
  text: string;
  seconds: number;
  /** A command runs once for each key. Given the key again, this waits for that run and reports it. */
  key: string;
  signal: AbortSignal;
}

export function runCommand(sandbox: Sandbox, command: Command): Promise<Outcome & { notes: Notes }> {
  const { services, workspaceId, files } = sandbox;
  const { text, seconds, key, signal } = command;
  const job = createHash("sha256").update(key).digest("hex").slice(0, 16);

  return withMachine(sandbox, { key, ms: seconds * 1000 + OVERHEAD_MS, signal }, async (machine) => {
    const runner = runnerOn(machine, signal);
    const sync = { runner, files, notes: new Map() };
    try {
      const { started, diskId } = await runner.hello(job);
      if (!started) {
        await push(sync, sandbox.isGuarded);
        if (!(await claimCommand(services.db, workspaceId, key, diskId)))
          throw new SandboxError(
            "The sandbox was lost while the command ran, so its outcome is unknown. It was not run again, and the workspace is intact.",
          );
        await runner.start(job, text, seconds);
      }
      const outcome = await runner.wait(job);
      if (outcome.end !== "lost") await pull(sync, sandbox.mayChange);
      return { ...outcome, notes: sync.notes };
    } catch (error) {
      // After any other failure the command carries on, for the retry to find.
      if (!signal.aborted) throw error;
      await runnerOn(machine, AbortSignal.timeout(STOP_MS)).stop(job);
      throw signal.reason;
    }
  });
}
