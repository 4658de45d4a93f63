import { z } from "zod";
import { secret, text, url } from "./fields.ts";

export const speechSettings = {
  SPEECH_BASE_URL: url.optional(),
  SPEECH_API_KEY: secret.optional(),
  SPEECH_MODEL: text.default("whisper-1"),
  SPEECH_USD_PER_MINUTE: z.coerce
    .number({ error: "must be a number such as 0.006" })
    .nonnegative("must be 0 or more")
    .default(0.006),
};
