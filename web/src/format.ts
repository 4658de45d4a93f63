import type { Call } from "../../src/http/api/contract/chat.ts";

export const formatCount = (count: number): string => count.toLocaleString();

export const formatTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatUsd = (usd: number): string =>
  usd.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: usd < 0.1 ? 4 : 2 });

export const formatDuration = (ms: number): string =>
  ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** A call's first text argument, which is nearly always what it is about. */
export function gistOf({ arguments: json }: Call): string {
  return /^ {2}"\w+": "((?:[^"\\]|\\.){0,200})/m.exec(json)?.[1]?.replace(/\\n/g, " ").replace(/\\(.)/g, "$1") ?? "";
}

export function formatBytes(bytes: number): string {
  if (bytes < 2 ** 10) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}
