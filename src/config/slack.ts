import { flag, secret, text, url } from "./fields.ts";

export const slackSettings = {
  SLACK_SIGNING_SECRET: secret.optional(),
  SLACK_BOT_TOKEN: secret.optional(),
  SLACK_CLIENT_ID: secret.optional(),
  SLACK_CLIENT_SECRET: secret.optional(),
  SLACK_ALLOW_GUESTS: flag.default(false),
  SLACK_ALLOW_EXTERNAL: flag.default(false),
  SLACK_API_BASE: url.default("https://slack.com/api"),
  ENCRYPTION_KEY: text
    .regex(/^[\w+/-]{43}=?$/, "must be 32 bytes in base64; make one with: openssl rand -base64 32")
    .optional(),
};
