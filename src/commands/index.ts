import { accountCommands } from "./account/index.ts";
import type { Command } from "./command.ts";
import { decisionCommands } from "./decide.ts";
import { generalCommands } from "./general/index.ts";
import { memoryCommands } from "./memory.ts";
import { schedules } from "./schedules.ts";
import { stop } from "./stop.ts";
import { tasks } from "./tasks.ts";
import { webCommands } from "./web.ts";

export const COMMANDS: Command[] = [
  ...generalCommands,
  stop,
  tasks,
  schedules,
  ...decisionCommands,
  ...memoryCommands,
  ...webCommands,
  ...accountCommands,
];

/** Anything else that starts with a slash, such as a path, is an ordinary message. */
export function findCommand(text: string): { command: Command; argument: string } | undefined {
  const [, name, argument = ""] = /^\/(\w+)(?:\s+(.*))?$/s.exec(text.trim()) ?? [];
  const command = COMMANDS.find((candidate) => candidate.name === name?.toLowerCase());
  return command && { command, argument };
}
