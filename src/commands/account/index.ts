import type { Command } from "../command.ts";
import { deleteData } from "./delete.ts";
import { exportData } from "./export.ts";
import { usage } from "./usage.ts";

export const accountCommands: Command[] = [usage, exportData, deleteData];
