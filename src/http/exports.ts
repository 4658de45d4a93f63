import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { ARCHIVE_NAME, archiveOf } from "../personal-data/archive.ts";
import type { Services } from "../services.ts";
import { takeDownload } from "../store/archives.ts";
import { digestOf } from "../tokens.ts";

/** Each one reads the whole workspace. */
const DOWNLOADS_PER_LINK = 5;

export function exportRoutes(services: Services): Hono {
  return new Hono().get("/exports/:token", async (context) => {
    const workspace = await takeDownload(services.db, digestOf(context.req.param("token")), DOWNLOADS_PER_LINK);
    if (!workspace) throw new HTTPException(404, { message: "This link has expired. Send /export for a new one." });
    return context.body((await archiveOf(services, workspace)).open(), 200, {
      "Content-Type": "application/zip",
      "Content-Disposition": `attachment; filename="${ARCHIVE_NAME}"`,
      "Cache-Control": "no-store",
    });
  });
}
