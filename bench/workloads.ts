import { call } from "../test/support/model/index.ts";
import { sleep } from "../test/support/wait.ts";

export const ANSWER = "Finished.";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const callsThenAnswer = (calls) => (request) => (request.results.length > 0 ? ANSWER : { calls });

/** Each is a script for the fake model, in tools that Wasatch and Utah share. `slowPage` takes 500 ms. */
export function workloads(slowPage) {
  const fileCalls = (path) => [
    call("write", { path, content: "one\ntwo\n" }),
    call("read", { path }),
    call("edit", { path, edits: [{ oldText: "two", newText: "three" }] }),
    call("read", { path }),
    call("ls", {}),
  ];
  const delegations = callsThenAnswer(times(4, (index) => call("delegate_task", { task: `Part ${index}` })));
  return [
    { name: "Plain reply, instant model", script: () => ANSWER },
    {
      name: "First text of a 3 s streamed answer",
      firstText: true,
      script: () => ({ text: `${"word ".repeat(59)}${ANSWER}`, streamMs: 3000 }),
    },
    {
      name: "8 fetches of 500 ms",
      script: callsThenAnswer(times(8, (index) => call("web_fetch", { url: `${slowPage}?${index}` }))),
    },
    {
      name: "4 sub-agents of 1 s",
      script: (request) => (/Part \d/.test(request.asked) ? sleep(1000, "Part done.") : delegations(request)),
    },
    {
      name: "5 file tools in sequence",
      script: ({ results }) => (results.length < 5 ? { calls: [fileCalls("bench.txt")[results.length]] } : ANSWER),
    },
    { name: "50 users at once, until the last answer", users: 50, script: () => ANSWER },
  ];
}
