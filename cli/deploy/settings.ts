import { isSecretSetting, parseConfig, SettingsError } from "../../src/config/index.ts";
import { PROVIDER_KEYS } from "../../src/config/models.ts";
import { resolveModels } from "../../src/models.ts";
import { INTERNAL_SECRETS } from "../secrets.ts";
import { addSettings, MODEL_SETTINGS, readSettings, type Settings } from "../settings.ts";
import type { Existing } from "./cloudflare.ts";

/** Stands for any one of the providers' keys. */
export const MODEL_KEY = "ANTHROPIC_API_KEY";

const WHERE: Settings = {
  CLOUDFLARE_API_TOKEN: "a Cloudflare API token that may edit Workers, D1 and R2",
  [MODEL_KEY]: "or another provider's key",
  INNGEST_EVENT_KEY: "in Inngest's dashboard, under Event keys",
  INNGEST_SIGNING_KEY: "in Inngest's dashboard, under Signing key",
  TELEGRAM_BOT_TOKEN: "from @BotFather; leave it empty to go without Telegram",
  ADMIN_TOKEN: "the Worker's own if it has one, or else the output of `openssl rand -hex 32`",
  ENCRYPTION_KEY: "the output of `openssl rand -base64 32`",
  TELEGRAM_WEBHOOK_SECRET: "the output of `openssl rand -hex 32`",
};

/** Asks a person for a setting, and returns what they set. For a model they may choose another provider's. */
export type Ask = (question: { name: string; hint: string; optional: boolean }) => Promise<Settings>;

export interface Sources {
  /** The dotenv file that holds this deployment's settings. */
  file: string;
  existing: Existing;
  /** The Worker's secrets to overwrite. */
  replace: string[];
  /** Absent where nobody is there to answer. */
  ask?: Ask;
  /** What the caller has found missing, so that one error names everything. */
  alsoMissing?: string[];
}

export interface Gathered {
  /** Every value that is known here. */
  given: Settings;
  upload: Settings;
  /** Given here, but left as the Worker has them. */
  kept: string[];
}

function missingFrom(given: Settings, remote: string[]): string[] {
  const has = (name: string): boolean => name in given || remote.includes(name);
  const needed = ["INNGEST_EVENT_KEY", "INNGEST_SIGNING_KEY", "ENCRYPTION_KEY"];
  if (has("TELEGRAM_BOT_TOKEN")) needed.push("TELEGRAM_WEBHOOK_SECRET");
  return [
    ...(MODEL_SETTINGS.some(has) ? [] : [MODEL_KEY]),
    ...needed.filter((name) => !has(name)),
    // Cloudflare never gives a secret back, and we need this one to call the Worker.
    ...(given.ADMIN_TOKEN ? [] : ["ADMIN_TOKEN"]),
  ];
}

/** Each answer is saved at once, so that a run that is cut off loses none, least of all a key that went up. */
async function fillIn(given: Settings, file: string, remote: string[], ask: Ask): Promise<void> {
  const keep = (settings: Settings): void => {
    addSettings(file, settings);
    Object.assign(given, settings);
  };
  const question = (name: string, optional = false): Promise<Settings> =>
    ask({ name, hint: WHERE[name] ?? "", optional });
  if (remote.length === 0 && !given.TELEGRAM_BOT_TOKEN) keep(await question("TELEGRAM_BOT_TOKEN", true));
  for (const name of missingFrom(given, remote)) {
    const generate = remote.includes(name) ? undefined : INTERNAL_SECRETS[name];
    keep(generate ? { [name]: generate() } : await question(name));
  }
}

/** Finds what a deploy needs and decides what goes up, before anything has been changed. */
export async function gatherSettings({ file, existing, replace, ask, alsoMissing = [] }: Sources): Promise<Gathered> {
  const remote = [...existing.secrets, ...Object.keys(existing.vars)];
  const { INNGEST_DEV: _local, ...given } = readSettings(file);
  if (ask) await fillIn(given, file, remote, ask);

  const missing = new Set([
    ...alsoMissing,
    ...missingFrom(given, remote),
    ...replace.filter((name) => !(name in given)),
  ]);
  if (missing.size > 0) {
    throw new SettingsError(
      `Nothing was deployed. Set these in the environment or in ${file}:`,
      ...[...missing].map((name) => `  ${name}: ${WHERE[name] ?? "named by --replace"}`),
    );
  }
  // A misspelt model would take a live Worker down, so it is caught here. Only the keys' presence matters for that.
  const remoteKeys = Object.values(PROVIDER_KEYS).filter((name) => remote.includes(name));
  resolveModels(
    parseConfig({ ...Object.fromEntries(remoteKeys.map((name) => [name, "unknown"])), ...existing.vars, ...given }),
  );

  // A key that was typed into the dashboard as plain text is a secret all the same.
  const guarded = [...existing.secrets, ...remote.filter(isSecretSetting)];
  const kept = Object.keys(given).filter((name) => guarded.includes(name) && !replace.includes(name));
  return { given, kept, upload: Object.fromEntries(Object.entries(given).filter(([name]) => !kept.includes(name))) };
}
