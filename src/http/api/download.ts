import { getMimeType } from "hono/utils/mime";

/** Pictures that cannot hold a script, which rules out SVG. */
const SHOWN_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

function pictureTypeOf(name: string): string | undefined {
  return SHOWN_TYPES.find((type) => type === getMimeType(name.toLowerCase()));
}

export const isPicture = (name: string): boolean => pictureTypeOf(name) !== undefined;

/** Anything but a picture goes out as plain bytes to be saved, so that no browser runs what someone uploaded. */
export function download(path: string, body: BodyInit): Response {
  const name = path.slice(path.lastIndexOf("/") + 1).toWellFormed();
  const type = pictureTypeOf(name);
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return new Response(body, {
    headers: {
      "Content-Type": type ?? "application/octet-stream",
      "Content-Disposition": `${type ? "inline" : "attachment"}; filename*=UTF-8''${encoded}`,
    },
  });
}
