import { holdLongConversation, SMALL_WINDOW } from "../test/support/long-conversation.ts";
import { startStack } from "../test/support/stack.ts";

/** A turn's cost rises until the next summary and then drops, so turns are compared in spans that cover a cycle. */
const SPAN = 50;

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** One row for the turns around 100, and one for the last. Throws if rows grow, or `recall` misses the third turn. */
export async function longConversation(turns = 1000) {
  const app = await startStack(SMALL_WINDOW);
  try {
    const { costs, summaries, hadFact, recalled } = await holdLongConversation(app, turns, 30);
    if (hadFact || !recalled.split("\n")[1]?.includes("4417")) throw new Error(`recall gave: ${recalled}`);
    const spans = [100, turns].map((last) => {
      const span = costs.slice(last - SPAN, last);
      return {
        name: `turns ${last - SPAN + 1} to ${last} of ${turns}, with ${summaries} summaries in all`,
        medianMs: median(span.map(({ ms }) => ms)),
        medianRowsRead: median(span.map(({ rows }) => rows)),
        mostRowsRead: Math.max(...span.map(({ rows }) => rows)),
      };
    });
    if (spans[1].medianRowsRead > spans[0].medianRowsRead * 1.1) throw new Error("Late turns read more rows");
    return spans;
  } finally {
    await app.stop();
  }
}
