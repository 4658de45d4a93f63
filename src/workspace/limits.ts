import type { Config } from "../config/index.ts";
import { byRole, type Quota } from "../store/file-updates.ts";

export const MB = 1024 * 1024;

export const MAX_FILE_BYTES = 25 * MB;

export const KEEP_DAYS = 7;
export const KEEP_MS = KEEP_DAYS * 86_400_000;

/** Earlier versions may fill this many times a workspace's quota. Past that, the oldest go early. */
export const KEPT_PER_QUOTA = 3;

/** A Worker waits on six connections at once, and queues the rest. */
export const PARALLEL_TRANSFERS = 6;

export function quotaOf(config: Config, workspaceId: string, times = 1): Quota {
  return {
    bytes: byRole(workspaceId, config.TRIAL_WORKSPACE_MAX_MB * MB * times, config.WORKSPACE_MAX_MB * MB * times),
    count: byRole(workspaceId, config.TRIAL_WORKSPACE_MAX_FILES * times, config.WORKSPACE_MAX_FILES * times),
  };
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} bytes`;
  return bytes < MB ? `${Number((bytes / 1024).toFixed(1))} KB` : `${Number((bytes / MB).toFixed(1))} MB`;
}
