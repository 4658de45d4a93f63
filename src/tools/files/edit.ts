import { z } from "zod";
import { encodeText, encodingOf, isText } from "../../workspace/content/text.ts";
import { formatSize, MB } from "../../workspace/limits.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool, ToolError } from "../tool.ts";
import { applyReplacements, type Replacement } from "./replacements.ts";
import { filePath, inTurn, requireFile } from "./shared.ts";

/** An edit holds several copies of the text at once. */
const MAX_EDIT_BYTES = 4 * MB;
const MAX_EDITS = 200;

function parsedIfJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** Models also send the list as a JSON string, as one object, or as top-level fields. */
function withListOfEdits(args: unknown): unknown {
  if (typeof args !== "object" || args === null) return args;
  const { edits = [], oldText, newText, ...rest } = args as Record<string, unknown>;
  return { ...rest, edits: [parsedIfJson(edits), oldText === undefined ? [] : { oldText, newText }].flat() };
}

/** Edits a text in its own encoding, and keeps its byte order mark. */
export function editBytes(bytes: Uint8Array, edits: Replacement[]): Uint8Array {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding, { ignoreBOM: true, fatal: false }).decode(bytes);
  const unedited = isText(bytes) && encodeText(text, encoding);
  if (!unedited || Buffer.compare(unedited, bytes) !== 0)
    throw new ToolError("The file is binary, or in an encoding that an edit would damage. Use write to replace it.");
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  const edited = encodeText(mark + applyReplacements(text.slice(mark.length), edits), encoding);
  if (edited) return edited;
  throw new ToolError(`The file is in ${encoding}, which lacks a character of the new text. Use write to save UTF-8.`);
}

export const edit = defineTool({
  name: "edit",
  description: "Replace text in a file. Each oldText must match one place in the original; all edits apply, or none.",
  parameters: z.preprocess(
    withListOfEdits,
    z.object({
      path: filePath,
      edits: z
        .array(z.object({ oldText: z.string(), newText: z.string() }))
        .min(1)
        .max(MAX_EDITS),
    }),
  ),
  once: true,
  status: ({ path }) => `Editing ${path}`,
  run: ({ path, edits }, workspace: Workspace) =>
    inTurn(async () => {
      const file = await requireFile(workspace, path);
      if (file.size > MAX_EDIT_BYTES)
        throw new ToolError(`edit takes files of up to ${formatSize(MAX_EDIT_BYTES)}. Use sandbox, if you have it.`);
      const content = editBytes(await workspace.read(file), edits);
      await workspace.commit([{ path: file.path, content, expect: file.blob }]);
      return `Made ${edits.length} replacement(s) in ${path}.`;
    }),
});
