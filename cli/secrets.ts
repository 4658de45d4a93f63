import { randomBytes } from "node:crypto";

/** Makers of the secrets that no other service issues. */
export const INTERNAL_SECRETS: Record<string, () => string> = {
  ADMIN_TOKEN: () => randomBytes(32).toString("hex"),
  ENCRYPTION_KEY: () => randomBytes(32).toString("base64"),
  TELEGRAM_WEBHOOK_SECRET: () => randomBytes(32).toString("hex"),
};
