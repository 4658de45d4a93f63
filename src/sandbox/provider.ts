/** A fault that a retry will not mend. Its message is fit for a model or a person. */
export class SandboxError extends Error {
  override name = "SandboxError";
}

/** A running Linux machine with `python3`. Paths are absolute. */
export interface Machine {
  id: string;
  /** Runs a program that ends within a minute and prints little, and returns what it printed. */
  exec(argv: string[], signal: AbortSignal): Promise<string>;
  upload(path: string, content: Blob, signal: AbortSignal): Promise<void>;
  download(path: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array> | null>;
  /** Lets it pause once the provider's `idleMs` have passed. */
  rest(): Promise<void>;
}

export interface Provider {
  name: string;
  usdPerHour: number;
  /** How long a machine stays awake, and is charged for, after a command. */
  idleMs: number;
  /** Wakes the machine with this id, or makes one if there is none or it is lost. */
  open(id: string | null, awakeMs: number, signal: AbortSignal): Promise<Machine>;
  destroy(id: string): Promise<void>;
  /** Throws unless the provider answers and accepts our credentials. Costs nothing. */
  check(signal: AbortSignal): Promise<void>;
}

/** How much `exec` may print. */
export const MAX_PRINTED_BYTES = 512 * 1024;

/** The status with which a shell reports that it could not find a program. */
export const NOT_FOUND = 127;

export function programFailure(exitCode: number | null | undefined, stderr: string): Error {
  if (exitCode === NOT_FOUND) return new SandboxError("The sandbox has no python3, which is needed to run commands.");
  // A traceback can name people's files, so only the kind of error is kept for the log.
  return new Error(`The sandbox's runner ended with status ${exitCode}: ${stderr.match(/^\w+Error/m) ?? "no error"}`);
}
