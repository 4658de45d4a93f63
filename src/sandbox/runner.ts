import { z } from "zod";
import { readAtMost } from "../network/body.ts";
import { COMMAND_MEMORY_MS } from "../store/sandboxes.ts";
import { MAX_FILE_BYTES, MB } from "../workspace/limits.ts";
import type { Machine } from "./provider.ts";
import { RUNNER_SCRIPT } from "./runner-script.ts";

export const MAX_OUTPUT_BYTES = 32 * MB;

/** More than the model is shown. */
const TAIL_BYTES = 60_000;
const MAX_INLINE_CHARS = 16_000;
const MAX_LISTING_BYTES = 8 * MB;
const WAIT_SECONDS = 25;

// Whoever can run a command can also change what the machine says, so every reply is checked.
const sized = z.object({ path: z.string(), size: z.int().min(0) });
const greeting = z.object({ root: z.string(), diskId: z.string().max(64), started: z.boolean() });
const surveyed = sized.extend({
  /** The workspace's version when the two sides last agreed, or null for a new file. */
  version: z.string().nullable(),
  state: z.enum(["same", "changed", "missing"]),
});
const sealed = sized.extend({ seal: z.string() });
const outcome = z.object({
  end: z.enum(["exited", "timeout", "stopped", "flood", "lost"]),
  exitCode: z.int().nullable(),
  /** The end of what it printed, to either stream. */
  output: z.string(),
  outputBytes: z.int(),
  outputPath: z.string(),
});

export type RemoteFile = z.output<typeof surveyed>;
export type Outcome = z.output<typeof outcome>;

/** Records that the machine's file with this seal is the workspace's `version`. With no seal, that it is gone. */
export interface Mark {
  path: string;
  version: string | null;
  seal: string | null;
}

/** The Worker's side of `RUNNER_SCRIPT`. `hello` comes before any call that moves files. */
export interface Runner {
  hello(job: string): Promise<z.output<typeof greeting>>;
  /** Every file that both sides have known, and at most one more than `maxNew` others. */
  survey(leftBehind: string[], maxNew: number): Promise<RemoteFile[]>;
  /** Writes files, or removes those with no version. Returns the paths that failed. */
  put(files: { path: string; version: string | null; content: Uint8Array }[]): Promise<string[]>;
  makeDirectories(paths: string[]): Promise<void>;
  /** Leaves out a file that cannot be read or no longer has the size given. */
  get(files: RemoteFile[]): Promise<Map<string, { seal: string; content: Buffer }>>;
  mark(files: Mark[]): Promise<void>;
  /** Starts a command that outlives the request. Does nothing if this job was started before. */
  start(job: string, command: string, seconds: number): Promise<void>;
  wait(job: string): Promise<Outcome>;
  stop(job: string): Promise<void>;
  destroy(): Promise<void>;
}

export function runnerOn(machine: Machine, signal: AbortSignal): Runner {
  let root = "";

  async function exchange(operation: string, request: object, payload?: Uint8Array[]): Promise<[unknown, Buffer]> {
    let argument = JSON.stringify(request);
    if (payload || argument.length > MAX_INLINE_CHARS) {
      const path = `${root}/transfer/${crypto.randomUUID()}`;
      await machine.upload(path, new Blob([argument, "\n", ...(payload ?? [])]), signal);
      argument = path;
    }
    // -I keeps a user's json.py from standing in for the library's. A login shell may print before the reply.
    const printed = await machine.exec(["python3", "-I", "-c", RUNNER_SCRIPT, machine.id, operation, argument], signal);
    const reply = printed.trimEnd().split("\n").at(-1) ?? "";
    if (!reply.startsWith("/")) return [JSON.parse(reply), Buffer.alloc(0)];
    const { bytes } = await readAtMost(await machine.download(reply, signal), MAX_FILE_BYTES + MAX_LISTING_BYTES);
    const end = bytes.subarray(0, MAX_LISTING_BYTES).indexOf("\n");
    return [JSON.parse(bytes.toString("utf8", 0, end)), bytes.subarray(end + 1)];
  }

  const ask = async <Reply>(schema: z.ZodType<Reply>, ...message: Parameters<typeof exchange>): Promise<Reply> =>
    schema.parse((await exchange(...message))[0]);

  async function tell(operation: string, request: object): Promise<void> {
    await ask(z.null(), operation, request);
  }

  return {
    async hello(job) {
      const reply = await ask(greeting, "hello", { job, keep_seconds: COMMAND_MEMORY_MS / 1000 });
      root = reply.root;
      return reply;
    },
    survey: (leftBehind, maxNew) => ask(z.array(surveyed), "survey", { left_behind: leftBehind, max_new: maxNew }),
    put: (files) =>
      ask(
        z.array(z.string()),
        "put",
        { files: files.map(({ content, ...file }) => ({ ...file, size: content.length })) },
        files.map(({ content }) => content),
      ),
    makeDirectories: (paths) => tell("make_directories", { paths }),
    async get(files) {
      const [listing, payload] = await exchange("get", { files: files.map(({ path, size }) => ({ path, size })) });
      const found = new Map<string, { seal: string; content: Buffer }>();
      let offset = 0;
      for (const { path, size, seal } of z.array(sealed).parse(listing)) {
        found.set(path, { seal, content: payload.subarray(offset, offset + size) });
        offset += size;
      }
      if (offset !== payload.length) throw new Error("Files from the sandbox arrived incomplete.");
      return found;
    },
    mark: (files) => tell("mark", { files }),
    start: (job, command, seconds) => tell("start", { job, command, seconds, max_bytes: MAX_OUTPUT_BYTES }),
    async wait(job) {
      for (;;) {
        const ended = await ask(outcome.nullable(), "wait", { job, seconds: WAIT_SECONDS, tail_bytes: TAIL_BYTES });
        if (ended) return ended;
      }
    },
    stop: (job) => tell("stop", { job }),
    destroy: () => tell("destroy", {}),
  };
}
