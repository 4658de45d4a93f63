import { noteOf, tokensIn, userOf } from "./model.ts";
import { isOnTrial } from "./users.ts";

/** A send whose outcome a crash made unknown was under way at most this long before it. */
const CRASH_WINDOW_MS = 3000;

/** Judges one user's conversation from what they sent and what the fakes showed them. */
export function checkUser(user, shown, { crashes, seenByModel, notes, kept, quota }, count) {
  const faults = [];
  const answers = Map.groupBy(
    shown.filter(({ text }) => text.startsWith("Answer")),
    ({ text }) => text,
  );
  for (const [text, copies] of answers) {
    const unexplained = copies
      .slice(0, -1)
      .filter(({ at }) => !crashes.some(({ from, to }) => at > from - CRASH_WINDOW_MS && at < to));
    if (unexplained.length > 0) faults.push(`duplicate: "${text}" was sent ${copies.length} times`);
    else if (copies.length > 1) count("duplicates after a crash");
  }
  const answered = [...answers.keys()].flatMap(tokensIn);
  const wasTold = (pattern) => shown.some(({ text }) => pattern.test(text));
  // Any later answer would have covered a stopped message. A stop that was cut off finds nothing when it is repeated.
  const last = shown.findLast(({ text }) => /^Answer|^Stopped|^Nothing is running/.test(text));
  const endsWithStop = last && !last.text.startsWith("Answer");
  for (const token of answered.filter((each) => userOf(each) !== user.number))
    faults.push(`crossed: user ${user.number} was shown ${token}`);

  for (const { token, sentAt } of user.sent) {
    const times = answered.filter((each) => each === token).length;
    if (times > 1) faults.push(`answered twice: ${token}`);
    else if (times === 1) count("answered");
    else if (user.stoppedAt >= sentAt && endsWithStop && kept.has(token)) count("stopped");
    else if (isOnTrial(user.number) && !seenByModel.has(token) && wasTold(/resets/)) count("refused over quota");
    else if (seenByModel.has(token) && wasTold(/^Sorry, something went wrong/)) count("closed with a notice");
    else faults.push(`lost: ${token} on ${user.channel}`);
    if (notes.has(noteOf(token)) && !user.approved.has(noteOf(token)))
      faults.push(`unapproved: the note for ${token} was saved`);
  }
  const served = user.sent.filter(({ token }) => seenByModel.has(token)).length;
  if (isOnTrial(user.number) && served > quota)
    faults.push(`over the cap: user ${user.number} had ${served} messages served`);
  return faults;
}
