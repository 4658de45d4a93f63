import { DrizzleQueryError } from "drizzle-orm";

const LEVELS = ["debug", "info", "warn", "error"] as const;
const SHORTEST_SECRET = 6;

type Level = (typeof LEVELS)[number];
type Fields = Record<string, string | number | boolean | null | undefined>;

/** Writes one JSON object a line. Pass ids and counts, never what a person or a model wrote. */
export interface Log extends Record<Level, (event: string, fields?: Fields) => void> {
  with(fields: Fields): Log;
  redact(text: string): string;
  /** An error's message, fit for a log or a trace: without secrets or query parameters. */
  describe(error: unknown): string;
}

export function createLog(threshold: Level, secrets: string[], context: Fields = {}): Log {
  const redact = (line: string): string =>
    secrets.reduce((rest, value) => (value.length < SHORTEST_SECRET ? rest : rest.replaceAll(value, "[secret]")), line);
  const writer =
    (level: Level) =>
    (event: string, fields?: Fields): void => {
      if (LEVELS.indexOf(level) < LEVELS.indexOf(threshold)) return;
      console[level](redact(JSON.stringify({ level, event, ...context, ...fields })));
    };
  return {
    debug: writer("debug"),
    info: writer("info"),
    warn: writer("warn"),
    error: writer("error"),
    with: (fields) => createLog(threshold, secrets, { ...context, ...fields }),
    redact,
    describe: (error) => redact(messageOf(error)).slice(0, 1000),
  };
}

export function messageOf(error: unknown): string {
  // Drizzle's own message lists the bound parameters, which hold people's text.
  if (error instanceof DrizzleQueryError) return messageOf(error.cause);
  return error instanceof Error ? error.message : String(error);
}
