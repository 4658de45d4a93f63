import { MAX_IMAGE_BYTES } from "../../agent/context/shape.ts";
import { AllowanceError } from "../../allowance.ts";
import { MAX_MESSAGE_CHARS } from "../../events.ts";
import type { Services } from "../../services.ts";
import type { Attachment, StoredImage } from "../../store/entries.ts";
import type { InboxRow } from "../../store/inbox.ts";
import { cutMiddle } from "../../text.ts";
import { WorkspaceError } from "../../workspace/paths.ts";
import type { FileInfo, Workspace } from "../../workspace/workspace.ts";
import { AttachmentError, type Channel } from "../channel.ts";
import { download } from "./download.ts";
import { transcribe } from "./speech.ts";
import { safeFileName, saveUpload } from "./uploads.ts";

/** The formats that every provider takes. */
const VISIBLE_IMAGES = /^image\/(png|jpeg|gif|webp)$/;

export interface Preparation {
  services: Services;
  channel: Channel;
  files: Workspace;
  row: InboxRow;
  /** Whether the workspace's model takes images. */
  canSee: boolean;
}

/** What became of one attachment. */
export interface PreparedFile {
  /** For the model. */
  note?: string;
  /** The model has nothing of it to respond to. */
  isLost?: boolean;
  image?: StoredImage;
  /** For the user, who hears it from us and not from the model. */
  problem?: string;
}

/** A sentence for the user. Only errors that were written for people give their reason. */
export function problemWith(verb: string, { name }: Attachment, error?: unknown): string {
  const failure = `I could not ${verb} \`${safeFileName(name)}\``;
  if (error instanceof AttachmentError) return `${failure}: ${error.message}.`;
  const isForPeople = error instanceof WorkspaceError || error instanceof AllowanceError;
  return `${failure}. ${isForPeople ? error.message : "Please send it again."}`;
}

function failed(
  { services: { log } }: Preparation,
  verb: string,
  attachment: Attachment,
  error: unknown,
): PreparedFile {
  // A workspace's errors name files, which a log must not.
  log.warn("attachment.failed", { verb, cause: error instanceof WorkspaceError ? error.name : log.describe(error) });
  return { isLost: true, problem: problemWith(verb, attachment, error) };
}

async function obtain(
  { channel, files, row }: Preparation,
  attachment: Attachment,
): Promise<{ bytes: Uint8Array; file?: FileInfo }> {
  if (!attachment.path) return { bytes: await download(channel, row.route, attachment) };
  const file = await files.stat(attachment.path);
  if (!file) throw new AttachmentError("it is no longer in the workspace");
  return { bytes: await files.read(file), file };
}

function noteOf({ path, size }: FileInfo): string {
  return `[Attached file, saved as ${JSON.stringify(path)} (${size} bytes)]`;
}

/** Goes by the bytes: a provider refuses an image that is not of the type that it claims. */
async function describe(
  { canSee }: Preparation,
  attachment: Attachment,
  file: FileInfo,
  bytes: Uint8Array,
): Promise<PreparedFile> {
  const { fileTypeFromBuffer } = await import("file-type");
  const mimeType = (await fileTypeFromBuffer(bytes).catch(() => undefined))?.mime ?? "";
  const note = noteOf(file);
  if (!mimeType.startsWith("image/")) return { note };
  const unseen = (reason: string): PreparedFile => ({
    note,
    problem: problemWith("look at", attachment, new AttachmentError(`${reason}. The file itself is saved`)),
  });
  if (!canSee) return unseen("the model in use here cannot see images");
  if (!VISIBLE_IMAGES.test(mimeType)) return unseen("I can see only JPEG, PNG, GIF and WebP images");
  if (file.size > MAX_IMAGE_BYTES) return unseen(`the image is too large, at over ${MAX_IMAGE_BYTES / 1e6} MB`);
  return { note, image: { blob: file.blob, mimeType, size: file.size } };
}

/** The words matter most, so they are passed on even if the recording could not be saved. */
async function listen(
  preparation: Preparation,
  attachment: Attachment,
  bytes: Uint8Array,
  file?: FileInfo,
): Promise<PreparedFile> {
  const recording = { name: safeFileName(attachment.name), mimeType: attachment.mimeType, bytes };
  const saved = file && noteOf(file);
  try {
    const words = await transcribe(preparation.services, preparation.row.accountId, recording);
    const lines = [saved, "[Transcript of the recording]", cutMiddle(words, MAX_MESSAGE_CHARS / 2)];
    return { note: lines.filter(Boolean).join("\n") };
  } catch (error) {
    return { ...failed(preparation, "listen to", attachment, error), note: saved };
  }
}

/** Throws only for a fault of our own storage, which a retry of the step may get past. */
export async function prepareFile(preparation: Preparation, attachment: Attachment): Promise<PreparedFile> {
  let obtained: Awaited<ReturnType<typeof obtain>>;
  try {
    obtained = await obtain(preparation, attachment);
  } catch (error) {
    return failed(preparation, "download", attachment, error);
  }
  const { bytes } = obtained;
  try {
    const file = obtained.file ?? (await saveUpload(preparation.files, safeFileName(attachment.name), bytes));
    return await (attachment.voice
      ? listen(preparation, attachment, bytes, file)
      : describe(preparation, attachment, file, bytes));
  } catch (error) {
    if (!(error instanceof WorkspaceError || error instanceof AllowanceError)) throw error;
    return attachment.voice ? listen(preparation, attachment, bytes) : failed(preparation, "save", attachment, error);
  }
}
