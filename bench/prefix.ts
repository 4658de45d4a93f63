import { call } from "../test/support/model/index.ts";
import { startStack } from "../test/support/stack.ts";

/** A request in the order in which Anthropic caches it. Cache marks move, and are no part of the content. */
function cacheable({ body: { tools, system, messages } }) {
  return JSON.stringify([tools, system, messages], (key, value) => (key === "cache_control" ? undefined : value));
}

function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** How much of each request repeats the one before it, over 50 turns with tools and notes. */
export async function measurePrefix() {
  const app = await startStack();
  const chat = app.newChat();
  const text = (turn) => `Line of report ${turn}, with some figures in it.\n`.repeat(60);
  app.model.script = ({ asked, results, tools }) => {
    if (tools.length === 0) return "A summary of the reports so far.";
    const turn = Number(asked.match(/\d+$/));
    const path = `report-${turn}.md`;
    const calls = [
      call("write", { path, content: text(turn) }),
      call("read", { path }),
      ...(turn % 5 ? [] : [call("remember", { note: `Report ${turn} is done` })]),
    ];
    return results.length < calls.length ? { calls: [calls[results.length]] } : `Report ${turn} is written.`;
  };
  for (let turn = 1; turn <= 50; turn++) await app.ask(chat, `Write report ${turn}`);
  await app.settled();
  await app.stop();
  const requests = app.model.requests.filter(({ tools }) => tools.length > 0).map(cacheable);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const repeated = sum(requests.slice(1).map((request, index) => sharedLength(request, requests[index])));
  return [
    {
      Requests: requests.length,
      Summaries: app.model.requests.length - requests.length,
      "Bytes that repeat the previous prefix": `${((100 * repeated) / sum(requests.map(({ length }) => length))).toFixed(1)}%`,
    },
  ];
}
