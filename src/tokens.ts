import { createHash, randomBytes } from "node:crypto";

/** A secret for a link. It survives Telegram's start parameter, a URL and Markdown as it is. */
export function newToken(): string {
  return randomBytes(20).toString("hex");
}

/** What is stored in a token's place, so that a copy of the database opens nothing. */
export function digestOf(token: string): string {
  return createHash("sha256").update(token).digest("hex").slice(0, 32);
}
