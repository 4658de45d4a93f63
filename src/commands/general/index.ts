import type { Command } from "../command.ts";
import { compact, fresh } from "./context.ts";
import { help, start } from "./help.ts";
import { model } from "./model.ts";
import { status } from "./status.ts";
import { timezone } from "./timezone.ts";

export const generalCommands: Command[] = [start, help, fresh, status, model, timezone, compact];
