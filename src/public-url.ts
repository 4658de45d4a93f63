import type { Services } from "./services.ts";
import { readFact } from "./store/deployment.ts";

/** Where people and services reach this deployment, with no slash at the end. A request's own `Host` is never trusted. */
export async function publicUrl({ config, db }: Pick<Services, "config" | "db">): Promise<string> {
  const url = config.PUBLIC_URL ?? (await readFact(db, "origin"));
  if (!url) throw new Error("This deployment's address is unknown. Set PUBLIC_URL, or call POST /api/v1/setup.");
  return url;
}
