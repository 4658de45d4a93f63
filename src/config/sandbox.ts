import { dollars } from "./access.ts";
import { count, flag, secret, text, url } from "./fields.ts";

export const sandboxSettings = {
  E2B_API_KEY: secret.optional(),
  E2B_TEMPLATE: text.default("base"),
  E2B_API_URL: url.optional(),
  E2B_SANDBOX_URL: url.optional(),
  E2B_USD_PER_HOUR: dollars.default(0.17),
  E2B_IDLE_SECONDS: count.max(3600, "must be at most 3600").default(60),
  SANDBOX_FOR_TRIALS: flag.default(false),
  SANDBOX_AGENT_URL: url.optional(),
  SANDBOX_AGENT_TOKEN: secret.optional(),
};
