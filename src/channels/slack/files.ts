import { z } from "zod";
import type { Route } from "../../events.ts";
import type { Attachment, OutgoingFile } from "../../store/entries.ts";
import { AttachmentError, SendError } from "../channel.ts";
import { openOutgoing } from "../outgoing-file.ts";
import { isRefusal, type SlackApi } from "./api.ts";
import { fileSchema } from "./content.ts";
import { escapeMrkdwn, inert } from "./format.ts";
import type { Connection } from "./team.ts";

const MAX_REDIRECTS = 3;

/** Whether an address may be sent a team's token. */
export function isSlackAddress(address: string, apiBase: string): boolean {
  if (!URL.canParse(address)) return false;
  const { origin } = new URL(address);
  return origin === new URL(apiBase).origin || /^https:\/\/([\w-]+\.)*slack(-gov|-files)?\.com$/.test(origin);
}

async function addressOf(api: SlackApi, { ref }: Attachment): Promise<string> {
  if (URL.canParse(ref)) return ref;
  const { file } = z.object({ file: fileSchema }).parse(await api("files.info", { file: ref }));
  return file.url_private_download ?? file.url_private ?? "";
}

export async function downloadFile(
  { api, token }: Connection,
  apiBase: string,
  attachment: Attachment,
  signal: AbortSignal,
): Promise<Response> {
  let address = await addressOf(api, attachment);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!isSlackAddress(address, apiBase)) throw new AttachmentError("it is not on Slack's servers");
    const response = await fetch(address, {
      headers: { Authorization: `Bearer ${token}` },
      redirect: "manual",
      signal,
    });
    const { headers } = response;
    // Without the right to a file, Slack answers 200 and its sign-in page.
    const isSignInPage =
      headers.get("Content-Type")?.startsWith("text/html") &&
      !headers.has("Content-Disposition") &&
      attachment.mimeType !== "text/html";
    if ((response.ok && !isSignInPage) || response.status >= 500) return response;
    await response.body?.cancel();
    const location = headers.get("Location");
    if (!location) throw new AttachmentError("Slack would not hand it over");
    address = new URL(location, address).href;
  }
  throw new AttachmentError("its address redirects too often");
}

const uploadSchema = z.object({ upload_url: z.string(), file_id: z.string() });

export async function uploadFile(
  api: SlackApi,
  bucket: R2Bucket,
  route: Route,
  file: OutgoingFile,
  signal: AbortSignal,
): Promise<void> {
  const { name, size, caption } = file;
  const offer = await api("files.getUploadURLExternal", { filename: name, length: size }).catch((error: unknown) => {
    // Text can still be sent, and must not wait behind this file for someone to reinstall the app.
    if (isRefusal(error, "missing_scope"))
      throw new SendError("My Slack app lacks the files:write scope", { permanent: true });
    throw error;
  });
  const place = uploadSchema.parse(offer);
  const object = await openOutgoing(bucket, file);
  const response = await fetch(place.upload_url, { method: "POST", body: object.body, signal });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`Slack answered an upload with status ${response.status}`);
  await api("files.completeUploadExternal", {
    files: [{ id: place.file_id, title: name }],
    channel_id: route.destination.chatId,
    thread_ts: route.destination.threadId,
    initial_comment: caption && escapeMrkdwn(inert(caption)),
  });
}
