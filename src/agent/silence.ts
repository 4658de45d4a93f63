import { type Entry, isKind } from "../store/entries.ts";

const SILENCE = "NO_REPLY";

export const TRIGGER_GUIDANCE = `The user is not here and may have forgotten this, so say what it is about. If there is nothing worth telling them, reply with exactly ${SILENCE}.`;

/** A check that finds nothing may say nothing. A person who wrote during the turn always gets an answer. */
export function isSilent(answer: string, entries: Entry[], turnId: number): boolean {
  const inputs = entries.filter(isKind("user")).filter((entry) => entry.turnId === turnId);
  return answer.trim() === SILENCE && inputs.every(({ body }) => body.trigger);
}
