import { count } from "./fields.ts";

export const triggerSettings = {
  SCHEDULE_MIN_MINUTES: count.default(5),
  MAX_TRIGGERS: count.default(25),
  TRIAL_MAX_TRIGGERS: count.default(3),
};
