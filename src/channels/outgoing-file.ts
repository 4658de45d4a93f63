import type { OutgoingFile } from "../store/entries.ts";
import { SendError } from "./channel.ts";

export async function openOutgoing(bucket: R2Bucket, { blob }: OutgoingFile): Promise<R2ObjectBody> {
  const object = await bucket.get(blob);
  if (!object) throw new SendError("It is no longer stored", { permanent: true });
  return object;
}
