import { meter } from "../../ledger/meter.ts";
import type { Services } from "../../services.ts";
import { AttachmentError } from "../channel.ts";
import { type Recording, SpeechRefusedError, TRANSCRIBE_TIMEOUT_MS, transcriberOf } from "./transcribers.ts";

/** A recording's length is known only afterwards, so its size stands in: at Opus's lowest bit rate, and a usual one. */
const FEWEST_BYTES_PER_SECOND = 750;
const USUAL_BYTES_PER_SECOND = 3000;

/** What a recording says, at the account's expense. */
export async function transcribe(services: Services, accountId: string, recording: Recording): Promise<string> {
  const transcriber = transcriberOf(services);
  if (!transcriber) throw new AttachmentError("voice transcription is not available here, so please type your message");
  const usdFor = (seconds: number): number => (seconds / 60) * transcriber.usdPerMinute;
  const size = recording.bytes.length;
  const maxUsd = usdFor(Math.ceil(size / FEWEST_BYTES_PER_SECOND));
  const spend = { accountId, kind: "transcription", maxUsd, timeoutMs: TRANSCRIBE_TIMEOUT_MS } as const;
  const text = await meter(services, spend, async (tab) => {
    try {
      const { text, seconds = size / USUAL_BYTES_PER_SECOND } = await transcriber.transcribe(recording);
      tab.charge({ usd: usdFor(seconds), quantity: Math.ceil(seconds) });
      return text.trim();
    } catch (error) {
      if (error instanceof SpeechRefusedError) tab.charge({ usd: 0 });
      throw error;
    }
  });
  if (!text) throw new AttachmentError("I heard no words in it");
  return text;
}
