import { password, select } from "@clack/prompts";
import { z } from "zod";
import { parseConfig } from "../../src/config/index.ts";
import { PROVIDER_KEYS } from "../../src/config/models.ts";
import { messageOf } from "../../src/log.ts";
import { answer } from "../terminal.ts";
import { wrangler } from "../wrangler.ts";
import { type Ask, MODEL_KEY } from "./settings.ts";

const accountsSchema = z.object({ accounts: z.array(z.object({ id: z.string(), name: z.string() })) });

/** The providers that need nothing but a key. */
const PROVIDERS = ["anthropic", "openai", "google", "openrouter"] as const;

function problemWith(name: string, value: string): string | undefined {
  try {
    parseConfig({ [name]: value });
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export const askInTerminal: Ask = async ({ name: asked, hint, optional }) => {
  const options = PROVIDERS.map((label) => ({ label, value: PROVIDER_KEYS[label] }));
  const name = asked === MODEL_KEY ? await answer(select({ message: "Whose models?", options })) : asked;
  const typed = await answer(
    password({
      message: asked === MODEL_KEY ? name : `${name} (${hint})`,
      validate: (value = "") => (value.trim() || optional ? problemWith(name, value) : "This is needed."),
    }),
  );
  return typed?.trim() ? { [name]: typed.trim() } : {};
};

/** Signs in to Cloudflare if need be, and settles which account wrangler is to use. */
export async function signIn(): Promise<void> {
  const whoami = (): Promise<string> => wrangler(["whoami", "--json"]);
  const identity = await whoami().catch(() => wrangler(["login"], { visible: true }).then(whoami));
  const options = accountsSchema
    .parse(JSON.parse(identity))
    .accounts.map(({ id, name }) => ({ value: id, label: name }));
  if (options.length > 1)
    process.env.CLOUDFLARE_ACCOUNT_ID ||= await answer(select({ message: "Which Cloudflare account?", options }));
}
