import { count, text } from "./fields.ts";

export const memorySettings = {
  AGENT_PERSONA: text.optional(),
  MEMORY_RETENTION_DAYS: count.default(30),
};
