import { createHash } from "node:crypto";
import { Hono, type MiddlewareHandler } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { OWNER_ID, webSessionKey } from "../../channels/web/address.ts";
import { messageOf } from "../../log.ts";
import type { Services } from "../../services.ts";
import { MIGRATIONS } from "../../setup/migrations.ts";
import { CHECK_CONVERSATION } from "../../setup/report.ts";
import { adoptStaging, holdsData, openStaging, readCatalogue, readRows, stageRows } from "../../store/backup.ts";
import { catalogueSchema, PAGE, rowSchema, tableSchema } from "../../store/backup-format.ts";
import { readFact, recordOrigin } from "../../store/deployment.ts";
import { type Migration, migrate } from "../../store/migrate.ts";
import { limitBody, parseInput, readJson } from "../request.ts";

/** A full page and one more of D1's largest rows, with every character escaped. */
const MAX_PAGE_BYTES = 20 * 1024 * 1024;

/** The most that Cloudflare passes to a Worker on its smaller plans. */
const MAX_OBJECT_BYTES = 100 * 1024 * 1024;

const keySchema = z.object({ key: z.string().min(1).max(1024) });
const readSchema = z.object({ table: tableSchema, after: z.int() });
const writeSchema = z.object({ table: tableSchema, rows: z.array(rowSchema).min(1).max(PAGE.rows) });
const restoreSchema = z.object({ backup: catalogueSchema, replace: z.boolean() });

/** Tables and rows come from the request, so SQL that the database refuses would be refused again. */
function blameRequest(error: unknown): never {
  if (!/SQLITE_(ERROR|CONSTRAINT|MISMATCH|TOOBIG)|parameter bindings/.test(messageOf(error))) throw error;
  throw new HTTPException(422, { message: `This does not fit the database: ${messageOf(error)}` });
}

/** R2 takes a stream only if it knows its length. */
const requireLength: MiddlewareHandler = (context, next) => {
  if (!context.req.header("Content-Length")) throw new HTTPException(411, { message: "Send a Content-Length" });
  return next();
};

function fingerprint({ config }: Services): string | undefined {
  return config.ENCRYPTION_KEY && createHash("sha256").update(config.ENCRYPTION_KEY).digest("hex").slice(0, 16);
}

/** Pages of D1 and objects of R2, for `wasatch backup`. */
export function backupRoutes(services: Services): Hono {
  const { bindings, bucket } = services;
  return new Hono()
    .get("/", async (context) =>
      context.json({ ...(await readCatalogue(bindings.DB)), keyFingerprint: fingerprint(services) }),
    )
    .post("/rows", limitBody(), async (context) => {
      const { table, after } = parseInput(readSchema, await readJson(context));
      return context.json(await readRows(bindings.DB, table, after).catch(blameRequest));
    })
    .get("/objects", async (context) => {
      const page = await bucket.list({ cursor: context.req.query("cursor") });
      const objects = page.objects.map(({ key, size }) => ({ key, size }));
      return context.json({ objects, cursor: page.truncated ? page.cursor : undefined });
    })
    .get("/object", async (context) => {
      const object = await bucket.get(parseInput(keySchema, context.req.query()).key);
      if (!object) throw new HTTPException(404, { message: "No such object" });
      return new Response(object.body, { headers: { "Content-Type": "application/octet-stream" } });
    });
}

/** The way back, for `wasatch restore`: begin, send rows and objects, finish. */
export function restoreRoutes(services: Services): Hono {
  const { bindings, bucket, db } = services;

  /** Refuses a restore that cannot work or would destroy data unasked. Returns the backup's migrations. */
  async function admit({ backup, replace }: z.output<typeof restoreSchema>): Promise<Migration[]> {
    const unknown = backup.migrations.find((name, index) => MIGRATIONS[index]?.name !== name);
    if (unknown)
      throw new HTTPException(409, { message: `The backup is of a newer version, with ${unknown}. Upgrade first.` });
    const checkKey = webSessionKey({ destination: { chatId: OWNER_ID, threadId: CHECK_CONVERSATION } });
    if (!replace && (await holdsData(bindings.DB, checkKey)))
      throw new HTTPException(409, { message: "This instance holds data. Pass --replace to discard all of it." });
    return MIGRATIONS.slice(0, backup.migrations.length);
  }

  return new Hono()
    .post("/begin", limitBody(), async (context) => {
      const request = parseInput(restoreSchema, await readJson(context));
      await admit(request);
      await migrate(bindings.DB, MIGRATIONS);
      await openStaging(bindings.DB, request.backup.tables).catch(blameRequest);
      return context.json({ keyFingerprint: fingerprint(services) });
    })
    .post("/rows", limitBody(MAX_PAGE_BYTES), async (context) => {
      const { table, rows } = parseInput(writeSchema, await readJson(context));
      await stageRows(bindings.DB, table, rows).catch(blameRequest);
      return context.json({ ok: true });
    })
    .put("/object", requireLength, limitBody(MAX_OBJECT_BYTES), async (context) => {
      await bucket.put(parseInput(keySchema, context.req.query()).key, context.req.raw.body);
      return context.json({ ok: true });
    })
    .post("/finish", limitBody(), async (context) => {
      const request = parseInput(restoreSchema, await readJson(context));
      const origin = (await readFact(db, "origin")) ?? new URL(context.req.url).origin;
      await adoptStaging(bindings.DB, request.backup, await admit(request)).catch(blameRequest);
      const migrated = await migrate(bindings.DB, MIGRATIONS);
      await recordOrigin(db, origin);
      return context.json({ migrated });
    });
}
