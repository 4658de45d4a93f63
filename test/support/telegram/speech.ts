import { Hono } from "hono";
import { listen } from "../../../cli/server.ts";

export const SPEECH_KEY = "sk-test-speech-key";

const FORMATS = /\.(flac|m4a|mp3|mp4|mpeg|mpga|oga|ogg|wav|webm)$/;

/** OpenAI's transcription endpoint. Set `answer` to the words that it hears, or to a status. */
export async function startFakeSpeech() {
  const speech = { answer: "", requests: [] };
  const app = new Hono().post("/v1/audio/transcriptions", async (context) => {
    const refuse = (status, message) => context.json({ error: { message } }, status);
    if (context.req.header("Authorization") !== `Bearer ${SPEECH_KEY}`) return refuse(401, "Incorrect API key");
    const { file, model } = await context.req.parseBody();
    if (!model || !FORMATS.test(file?.name)) return refuse(400, "Invalid file format");
    speech.requests.push({ model, bytes: Buffer.from(await file.arrayBuffer()) });
    if (typeof speech.answer === "number") return refuse(speech.answer, "The server had an error");
    return context.json({ text: speech.answer, usage: { type: "duration", seconds: 10 } });
  });
  return Object.assign(speech, await listen(app));
}
