import type { Route } from "../../events.ts";
import { readAtMost } from "../../network/body.ts";
import type { Attachment } from "../../store/entries.ts";
import { MAX_FILE_BYTES } from "../../workspace/workspace.ts";
import { AttachmentError, type Channel } from "../channel.ts";

const TIMEOUT_MS = 60_000;
const RETRY_PAUSE_MS = 500;

const tooLarge = (): Error => new AttachmentError(`it is larger than ${MAX_FILE_BYTES / 2 ** 20} MB`);

async function readBody(response: Response): Promise<Uint8Array> {
  const { bytes, isCut } = await readAtMost(response.body, MAX_FILE_BYTES);
  if (!response.ok) throw new Error(`The download answered ${response.status}`);
  if (isCut) throw tooLarge();
  return bytes;
}

/** The conversation waits for this, so it tries twice and no more. */
export async function download(channel: Channel, route: Route, attachment: Attachment): Promise<Uint8Array> {
  if ((attachment.size ?? 0) > MAX_FILE_BYTES) throw tooLarge();
  async function attempt(): Promise<Uint8Array> {
    if (!channel.download) throw new AttachmentError("files cannot be received here");
    return readBody(await channel.download(route, attachment, AbortSignal.timeout(TIMEOUT_MS)));
  }
  return attempt().catch(async (error: unknown) => {
    if (error instanceof AttachmentError) throw error;
    await scheduler.wait(RETRY_PAUSE_MS);
    return attempt();
  });
}
