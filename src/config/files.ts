import { count } from "./fields.ts";

export const filesSettings = {
  WORKSPACE_MAX_MB: count.default(1024),
  WORKSPACE_MAX_FILES: count.default(5000),
  TRIAL_WORKSPACE_MAX_MB: count.default(100),
  TRIAL_WORKSPACE_MAX_FILES: count.default(2500),
};
