import type { BashOptions } from "just-bash/browser";
import { MB } from "../limits.ts";

/** The shell blocks its isolate, whose clock stands still meanwhile, so counts and bytes bound it. */

/** For one file, string or output. */
export const MAX_SHELL_BYTES = MB;

/** Changed files stay in memory until the command ends. */
export const MAX_CHANGED_BYTES = 8 * MB;

export const MAX_READ_BYTES = 16 * MB;

/** Files fetched and names created. Each may cost a subrequest, of a Worker's 10,000. */
export const MAX_FILES_TOUCHED = 4000;

/** From the first line that differs to the last. */
export const MAX_DIFF_LINES = 3000;

export const EXECUTION_LIMITS: BashOptions["executionLimits"] = {
  maxSourceBytes: MAX_SHELL_BYTES,
  maxStringLength: MAX_SHELL_BYTES,
  maxHeredocSize: MAX_SHELL_BYTES,
  maxOutputSize: 4 * MAX_SHELL_BYTES,
  maxLiveBytes: 16 * MB,
  maxInputBytes: MAX_READ_BYTES,
  maxArchiveBytes: MAX_CHANGED_BYTES,
  maxArchiveCompressedBytes: MAX_SHELL_BYTES,
  maxArchiveEntryBytes: MAX_SHELL_BYTES,
  maxArchiveEntries: MAX_FILES_TOUCHED,
  maxCommandCount: 20_000,
  maxLoopIterations: 100_000,
  maxCallDepth: 50,
  maxAwkIterations: 100_000,
  maxSedIterations: 100_000,
  maxJqIterations: 100_000,
  maxWorkUnits: 2_000_000,
  maxArrayElements: 100_000,
  maxQueryElements: 100_000,
  maxBraceExpansionResults: 50_000,
  maxGlobOperations: 100_000,
  maxTraversalEntries: 100_000,
  maxFileDescriptors: 64,
};
