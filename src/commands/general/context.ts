import { atomically } from "../../store/database.ts";
import { isKind } from "../../store/entries.ts";
import { startAfresh } from "../../store/preferences.ts";
import { selectContext } from "../../store/transcript.ts";
import { clearStopped } from "../../store/usage.ts";
import type { Command } from "../command.ts";
import { stopConversation } from "../stop.ts";

export const fresh: Command = {
  name: "new",
  description: "Start a fresh conversation",
  async run({ services, message: { sessionKey }, origin: { accountId } }) {
    const { db } = services;
    const wasBusy = await stopConversation(services, sessionKey);
    // An allowance that was too small for the old conversation may do for a new one.
    await atomically(db, [...startAfresh(db, sessionKey), clearStopped(db, accountId)]);
    return `${wasBusy ? "I stopped what I was doing. " : ""}This is a new conversation. Files, memory and schedules are kept.`;
  },
};

export const compact: Command = {
  name: "compact",
  description: "Summarise this conversation to make room",
  spends: true,
  async run({ services, message: { sessionKey }, origin: { accountId }, route }) {
    const entries = await selectContext(services.db, sessionKey);
    if (!entries.some(isKind("user"))) return "There is nothing to summarise yet.";
    const data = { ...route, sessionKey, accountId, compact: true };
    await services.send({ name: "agent.message.received", data, conversation: sessionKey });
    return "I am summarising this conversation in the background. You can keep writing.";
  },
};
