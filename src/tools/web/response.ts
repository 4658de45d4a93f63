import { type Body, readAtMost } from "../../network/body.ts";
import { mediaTypeOf } from "../../workspace/content/media-type.ts";
import { pdfText } from "../../workspace/content/pdf.ts";
import { decodeText } from "../../workspace/content/text.ts";
import { formatSize, MB } from "../../workspace/limits.ts";
import { ToolError } from "../tool.ts";
import type { Readable } from "./html.ts";

const MAX_TEXT_BYTES = 5 * MB;
const MAX_PDF_BYTES = 16 * MB;

/** Cut at the limit, it may end inside a character, and would then not pass for UTF-8. */
function wholeCharacters({ bytes, isCut }: Body): Uint8Array {
  const kept = bytes.subarray(0, MAX_TEXT_BYTES);
  if (!isCut && kept.length === bytes.length) return bytes;
  return kept.subarray(
    0,
    kept.findLastIndex((byte) => (byte & 0xc0) !== 0x80),
  );
}

/** What a response says, as text for a model. Servers often mislabel a PDF, so the bytes decide what is one. */
export async function readResponse(response: Response, signal: AbortSignal): Promise<Readable> {
  const declared = response.headers.get("Content-Type")?.toLowerCase() ?? "";
  const maxBytes = /^application\/.*(pdf|octet-stream|download)/.test(declared) ? MAX_PDF_BYTES : MAX_TEXT_BYTES;
  const body = await readAtMost(response.body, maxBytes).catch(() => {
    signal.throwIfAborted();
    throw new ToolError("The connection broke before the whole page had arrived.");
  });

  const charset = declared.match(/;\s*charset=["']?([\w:.-]+)/)?.[1];
  const type = await mediaTypeOf(body.bytes);
  if (type === "application/pdf") {
    if (body.isCut) throw new ToolError(`The PDF is over the limit of ${formatSize(maxBytes)}.`);
    return { text: await pdfText(body.bytes, signal), isCut: false };
  }
  if (type !== "text/plain" && !charset?.startsWith("utf-16"))
    throw new ToolError(`HTTP ${response.status}, but this is a binary file (${type}), with no text to read.`);

  const bytes = wholeCharacters(body);
  const isCut = bytes.length < body.bytes.length;
  const text = decodeText(bytes, charset);
  if (!/^[^;]*html/.test(declared)) return { text, isCut };
  const page = (await import("./html.ts")).readHtml(text, response.url);
  return { text: page.text, isCut: isCut || page.isCut };
}
