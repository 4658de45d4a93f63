import { list, text, url } from "./fields.ts";

export const telegramSettings = {
  TELEGRAM_BOT_TOKEN: text.regex(/^[\w:-]+$/, "must be the token from @BotFather, such as 123456:ABC-def").optional(),
  TELEGRAM_WEBHOOK_SECRET: text.regex(/^[\w-]{1,256}$/, "must be 1 to 256 letters, digits, _ or -").optional(),
  TELEGRAM_ALLOWED_CHATS: list
    .refine(
      (chats) => chats.every((chat) => /^-?\d+$/.test(chat)),
      "must be numeric chat ids separated by commas; write to the bot and it tells you yours",
    )
    .default([]),
  TELEGRAM_API_BASE: url.default("https://api.telegram.org"),
};
