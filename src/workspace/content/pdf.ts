import { WorkspaceError } from "../paths.ts";

const MAX_PAGES = 1000;
const MAX_CHARACTERS = 2_000_000;

/** A PDF's text, page by page. It consumes `bytes`, and throws a `WorkspaceError` for a locked or damaged file. */
export async function pdfText(bytes: Uint8Array, signal?: AbortSignal): Promise<string> {
  const { extractText, getDocumentProxy } = await import("unpdf");
  try {
    // pdf.js refuses a Buffer, and logs what it repairs.
    const pdf = await getDocumentProxy(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length), { verbosity: 0 });
    try {
      const pages: string[] = [];
      let characters = 0;
      while (pages.length < Math.min(pdf.numPages, MAX_PAGES) && characters < MAX_CHARACTERS) {
        signal?.throwIfAborted();
        const { text } = await extractText(pdf, { pages: [pages.length + 1], mergePages: false });
        pages.push(text.join("").trim());
        characters += pages.at(-1)?.length ?? 0;
      }
      if (characters === 0) return `[A PDF of ${pdf.numPages} page(s) with no text in it. It may be a scan.]`;
      const rest = pages.length < pdf.numPages ? [`[The pages after ${pages.length} are past the limit.]`] : [];
      return [...pages.map((text, index) => `[Page ${index + 1} of ${pdf.numPages}]\n${text}`), ...rest].join("\n\n");
    } finally {
      await pdf.loadingTask.destroy();
    }
  } catch (error) {
    signal?.throwIfAborted();
    const isLocked = error instanceof Error && error.name === "PasswordException";
    throw new WorkspaceError(`The PDF cannot be read: it ${isLocked ? "needs a password" : "is damaged"}.`, {
      cause: error,
    });
  }
}
