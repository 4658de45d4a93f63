import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseEnv } from "node:util";
import { decodeBuffer } from "encoding-sniffer";
import { SETTING_NAMES } from "../src/config/index.ts";
import { PROVIDER_KEYS } from "../src/config/models.ts";
import { makePrivateDir } from "./paths.ts";

export type Settings = Record<string, string>;

/** Any one of these chooses a model. */
export const MODEL_SETTINGS: string[] = ["LLM_PROVIDER", ...Object.values(PROVIDER_KEYS)];

export function readText(file: string): string {
  return existsSync(file) ? decodeBuffer(readFileSync(file), { defaultEncoding: "utf-8" }) : "";
}

/** The settings in a dotenv file, overridden by those in the environment. Empty ones count as unset. */
export function readSettings(file = ".dev.vars", overrides: NodeJS.Dict<string> = process.env): Settings {
  const all = { ...parseEnv(readText(file)), ...overrides };
  return Object.fromEntries(SETTING_NAMES.flatMap((name) => (all[name] ? [[name, all[name]]] : [])));
}

/** Adds to a dotenv file of secrets, leaving what it holds as it is. */
export function addSettings(file: string, settings: Settings): void {
  makePrivateDir(dirname(file));
  const lines = Object.entries(settings).map(([name, value]) => `${name}='${value}'`);
  writeFileSync(file, `${[readText(file).trimEnd(), ...lines].join("\n").trimStart()}\n`, { mode: 0o600 });
}
