import { call } from "../support/model/index.ts";
import { sleep } from "../support/wait.ts";

/** A message's token names its user: `m12x3` is user 12's fourth. */
export const tokensIn = (text) => text.match(/\bm\d+x\d+\b/g) ?? [];
export const userOf = (token) => Number(token.slice(1).split("x")[0]);

/** Stands for the token in a note, which is meant to be shared within a workspace. */
export const noteOf = (token) => `n${token.slice(1)}`;

const WORK = {
  write: (token) => [call("write", { path: "log.txt", content: token }), call("ls")],
  note: (token) => [call("remember", { note: noteOf(token) })],
  delegate: (token) => [call("delegate_task", { task: `Check ${token}` })],
};

export const WORK_KINDS = Object.keys(WORK);

/** Answers by listing the messages that no earlier answer covered, and fails now and then. */
export function soakScript(random, record) {
  let answers = 0;
  return async (request) => {
    record.sawRequest(tokensIn(request.messages.map(({ text }) => text).join(" ")));
    await sleep(random.below(60));
    if (record.faulty && random.chance(0.06))
      return record.count(
        "model faults",
        [{ status: 429 }, { status: 529 }, { text: "Half an", cut: true }][random.below(3)],
      );
    if (request.isSubAgent || request.tools.length === 0) return "Checked.";
    const answered = request.messages.findLastIndex(({ role, calls }) => role === "assistant" && calls.length === 0);
    const open = request.messages.slice(answered + 1).filter(({ role }) => role === "user");
    const [kind, token] = request.asked.split(" ");
    if (WORK[kind] && request.results.length === 0) return { calls: WORK[kind](token) };
    return `Answer ${++answers}: ${open.flatMap(({ text }) => tokensIn(text)).join(" ")}`;
  };
}
