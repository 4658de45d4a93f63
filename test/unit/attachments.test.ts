import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { transcriberOf } from "../../src/channels/attachments/transcribers.ts";
import { safeFileName } from "../../src/channels/attachments/uploads.ts";
import { parseConfig } from "../../src/config/index.ts";
import { resolvePath } from "../../src/workspace/paths.ts";

test.each([
  ["Q3 report (final).pdf", "Q3 report (final).pdf"],
  ["東京.txt", "東京.txt"],
  ["C:\\Users\\ada\\notes.txt", "notes.txt"],
  ["../../etc/passwd", "passwd"],
  ["..", "file"],
  [".gitignore", "gitignore"],
  ["-rf", "rf"],
  ["a\n[[system]] `$(b)`.txt", "a_system_ _(b)_.txt"],
  ["photo\u202egpj.exe", "photo_gpj.exe"],
  [`${"x".repeat(300)}.csv`, `${"x".repeat(80)}.csv`],
])("a file named %j is saved as %j", (given, saved) => {
  expect(safeFileName(given)).toBe(saved);
});

test("any name becomes one segment of a valid path", () => {
  const unit = fc.oneof(fc.constantFrom(..."./\\~ \0\ud800"), fc.string({ unit: "binary", maxLength: 40 }));
  fc.assert(
    fc.property(fc.array(unit), (units) => {
      const path = `uploads/${safeFileName(units.join(""))}`;
      expect(resolvePath(path)).toBe(path);
      expect(path).toMatch(/^uploads\/[^/.][^/]*$/);
    }),
  );
});

test("Workers AI transcribes when no endpoint is set, and is sent base64", async () => {
  const run = vi.fn(async () => ({ text: "hello", transcription_info: { duration: 3 } }));
  const transcriber = transcriberOf({ config: parseConfig({}), bindings: { AI: { run } } });
  const bytes = Buffer.from("--OggS").subarray(2);
  expect(await transcriber.transcribe({ name: "a.ogg", bytes })).toEqual({ text: "hello", seconds: 3 });
  expect(run.mock.calls[0].slice(0, 2)).toEqual(["@cf/openai/whisper-large-v3-turbo", { audio: btoa("OggS") }]);
});
