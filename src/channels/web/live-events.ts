import { z } from "zod";

const about = { conversation: z.string() };
const preview = { ...about, turn: z.int(), step: z.string().describe("The same for all previews of one step") };

/** Best effort, and none depends on an earlier one, so a client that missed some only has to read the timeline. */
export const liveEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), ...preview, text: z.string().describe("The whole of the answer so far") }),
  z.object({ type: z.literal("status"), ...preview, status: z.string() }),
  z.object({ type: z.literal("clear"), ...preview }).describe("The step is over, and its preview is void"),
  z.object({ type: z.literal("changed"), ...about }).describe("The timeline has something new"),
]);

export type LiveEvent = z.output<typeof liveEventSchema>;
