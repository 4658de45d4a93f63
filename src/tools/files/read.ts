import { z } from "zod";
import { bmpToPng } from "../../workspace/content/bmp.ts";
import { MODEL_IMAGE_TYPES, mediaTypeOf } from "../../workspace/content/media-type.ts";
import { pdfText } from "../../workspace/content/pdf.ts";
import { encodingOf, linesOf } from "../../workspace/content/text.ts";
import { formatSize } from "../../workspace/limits.ts";
import { MAX_SHELL_BYTES } from "../../workspace/shell/limits.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool, ToolError } from "../tool.ts";
import { capLines, MAX_BYTES, MAX_LINES, withNotices } from "./output.ts";
import { filePath, requireFile } from "./shared.ts";

interface Range {
  path: string;
  offset?: number;
  limit?: number;
}

/** Up to 10,000 characters, which fit a result in any script. */
const PIECE = /.{1,10000}/gsu;

/** For a text that bash cannot open: a line that is over the cap counts as several. */
function* folded(lines: Iterable<string>): Generator<string> {
  for (const line of lines) {
    if (Buffer.byteLength(line) <= MAX_BYTES) yield line;
    else for (const [piece] of line.matchAll(PIECE)) yield piece;
  }
}

function page(lines: Iterable<string>, { path, offset = 1, limit = MAX_LINES }: Range): string {
  const wanted: string[] = [];
  let [total, held] = [0, 0];
  for (const line of lines) {
    if (++total < offset || wanted.length >= Math.min(limit, MAX_LINES) || held > MAX_BYTES) continue;
    wanted.push(line);
    held += line.length;
  }
  if (offset > Math.max(total, 1)) throw new ToolError(`Offset ${offset} is past the end: ${path} has ${total} lines.`);
  if (total === 0) return "(empty file)";
  const shown = capLines(wanted);
  if (shown.length === 0) {
    const size = Buffer.byteLength(wanted[0] ?? "");
    const hint = `sed -n '${offset}p' '${path.replaceAll("'", "'\\''")}' | head -c ${MAX_BYTES}`;
    return `[Line ${offset} of ${total} is ${size} bytes, over the cap of ${MAX_BYTES}. Use bash: ${hint}]`;
  }
  const last = offset + shown.length - 1;
  const more = last < total && `Lines ${offset}-${last} of ${total}. Use offset=${last + 1} to read on.`;
  return withNotices(shown.join("\n"), more);
}

export const read = defineTool({
  name: "read",
  description: `Read a text file, a PDF or an image. Returns at most ${MAX_LINES} lines or ${MAX_BYTES} bytes; use offset to read on.`,
  parameters: z.object({
    path: filePath,
    offset: z.int().min(1).optional().describe("First line to read, counted from 1"),
    limit: z.int().min(1).optional().describe("Most lines to read"),
  }),
  status: ({ path }) => `Reading ${path}`,
  async run(range, workspace: Workspace, { signal }) {
    const file = await requireFile(workspace, range.path);
    const bytes = await workspace.read(file);
    const mimeType = await mediaTypeOf(bytes);
    if (mimeType === "text/plain") {
      const isGuess = encodingOf(bytes) === "windows-1252";
      return withNotices(
        page(file.size > MAX_SHELL_BYTES ? folded(linesOf(bytes)) : linesOf(bytes), range),
        isGuess && "The file is not UTF-8, and was read as windows-1252.",
      );
    }
    if (mimeType === "application/pdf") return page(folded((await pdfText(bytes, signal)).split("\n")), range);
    const text = `${range.path} (${mimeType}, ${formatSize(file.size)})`;
    if (MODEL_IMAGE_TYPES.has(mimeType)) return { text, images: [{ blob: file.blob, size: file.size, mimeType }] };
    const png = mimeType === "image/bmp" && bmpToPng(bytes);
    if (png) return { text, images: [{ ...(await workspace.stash(png)), mimeType: "image/png" }] };
    return `[${text} is a binary file, which cannot be shown as text.]`;
  },
});
