import type { OutgoingEvent } from "../events.ts";
import { findStranded } from "../store/recovery.ts";
import { wakeEvent } from "../wake.ts";
import type { Chore } from "./chore.ts";

/** Wakes messages, turns and replies whose event was lost or whose run vanished. */
export const recovery: Chore = {
  name: "recovery",
  async sweep({ db, log, send }) {
    const { messages, abandoned, replies } = await findStranded(db);
    const wakes = [
      ...messages.map((row) => wakeEvent(row, { ...row, prepare: row.attachments ? row.id : undefined })),
      ...abandoned.map((row) => wakeEvent(row, row)),
    ];
    const deliveries = replies.map(
      ({ key }): OutgoingEvent => ({ name: "agent.reply.ready", data: { sessionKey: key }, conversation: key }),
    );
    if (wakes.length + deliveries.length > 0)
      log.warn("recovered", { turns: wakes.length, replies: deliveries.length });
    await send(...wakes, ...deliveries);
    return [];
  },
};
