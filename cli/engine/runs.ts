import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { EngineEvent } from "./protocol.ts";

/** What a run waits for under one step id. Each has a time at which something happens by itself. */
export type Job = { dueAt: number } & (
  | { kind: "call"; attempt: number }
  | { kind: "invoke" }
  | { kind: "wait"; event: string; field: string; value: unknown }
);

export interface Run {
  id: string;
  functionId: string;
  event: EngineEvent;
  /** Memoized results, in the order in which they came. */
  steps: Record<string, unknown>;
  jobs: Record<string, Job>;
  /** The step that invoked this run. */
  caller?: { runId: string; stepId: string };
}

/** Unfinished runs, a file each, so that the queue outlives the process. */
export class RunStore {
  readonly runs = new Map<string, Run>();
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
    for (const name of readdirSync(folder).filter((each) => each.endsWith(".json"))) {
      const run = JSON.parse(readFileSync(join(folder, name), "utf8")) as Run;
      this.runs.set(run.id, run);
    }
  }

  save(run: Run): void {
    this.runs.set(run.id, run);
    const path = join(this.#folder, run.id);
    writeFileSync(`${path}.tmp`, JSON.stringify(run));
    renameSync(`${path}.tmp`, `${path}.json`);
  }

  remove(run: Run): void {
    this.runs.delete(run.id);
    rmSync(join(this.#folder, `${run.id}.json`), { force: true });
  }
}
