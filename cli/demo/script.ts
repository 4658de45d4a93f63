/** The demo "model": a few fixed scenes that show the real loop, tools and memory at work. */

export interface DemoMessage {
  role: string;
  text: string;
}

interface Call {
  name: string;
  args: object;
}

export type DemoReply = { text: string } | { calls: Call[] };

/** It makes `calls` one at a time, and then answers from their real results. */
interface Scene {
  calls: Call[];
  answer(results: string[]): string;
}

const LABEL = "_Demo model: scripted, not an AI. Set `ANTHROPIC_API_KEY` for a real one._";

const MENU = `Hello! My words are scripted, but my tools, memory and sub-agents are real. Try:

- \`make a trip budget\` writes a file, adds it up in the shell and sends it to you
- \`remember that I like tea\`, and then in any conversation \`what do you know about me?\`
- \`have a sub-agent list my files\`
- \`search for tent\`, or \`run ls -l | sort\` with any shell command
- \`remind me to stretch\`, which I do ten seconds later`;

const BUDGET_FILE = "demo/budget.csv";
const BUDGET = `item,kind,cost
Tent,Gear,180
Stove,Gear,45
Train to the trailhead,Travel,64
Groceries,Food,72
Dinner in town,Food,38
`;
const ADD_UP = `awk -F, 'NR > 1 { sum[$2] += $3 } END { for (kind in sum) print kind, sum[kind] }' ${BUDGET_FILE} | sort`;

const call = (name: string, args: object): Call => ({ name, args });
const fenced = (text = ""): string => `\`\`\`\n${text.trimEnd()}\n\`\`\``;
const saying = (text: string): Scene => ({ calls: [], answer: () => text });

const budget: Scene = {
  calls: [
    call("write", { path: BUDGET_FILE, content: BUDGET }),
    call("bash", { command: ADD_UP }),
    call("send_file", { path: BUDGET_FILE }),
  ],
  answer([, totals = ""]) {
    const rows = totals.trim().replace(/^(\w+) (\d+)$/gm, "| $1 | $$$2 |");
    return `I wrote [the budget](${BUDGET_FILE}) and added it up:\n\n| Kind | Cost |\n| --- | ---: |\n${rows}`;
  },
};

const survey: Scene = {
  calls: [call("ls", {}), call("bash", { command: "find . -type f | wc -l" })],
  answer: ([names = "", count = ""]) => `${count.trim()} files in all. At the top: ${names.replaceAll("\n", ", ")}`,
};

function knowledge(messages: DemoMessage[]): string {
  const notes = messages.flatMap(({ text }) =>
    [...text.matchAll(/^\[\[note [^\]]*\]\] (.*)$/gm)].map(([, note]) => `- ${note}`),
  );
  const distilled = /<file path="MEMORY.md">\n(.*?)\n<\/file>/s.exec(messages[0]?.text ?? "")?.[1];
  const known = [distilled, ...notes].filter(Boolean).join("\n");
  return known ? `My notes say:\n\n${known}` : "I have no notes yet. Try `remember that I like tea`.";
}

/** The first whose pattern matches is played, with the pattern's one group. */
const SCENES: [RegExp, (subject: string, messages: DemoMessage[]) => Scene][] = [
  [/^run (.+)/is, (command) => ({ calls: [call("bash", { command })], answer: ([output]) => fenced(output) })],
  [
    /^(?:search|grep)(?: for)? (.+)/i,
    (pattern) => ({
      calls: [call("grep", { pattern, ignoreCase: true, literal: true, limit: 10 })],
      answer: ([rows]) => fenced(rows),
    }),
  ],
  [/\b(?:what do you (?:know|remember)|recall)\b/i, (_, messages) => saying(knowledge(messages))],
  [
    /\bremember\b(?: that)?:?\s+(.+)/is,
    (note) => ({
      calls: [call("remember", { note })],
      answer: () => "Noted. Ask `what do you know about me?`, here or in a new conversation.",
    }),
  ],
  [
    /\bremind me(?: to)? (.+)/is,
    (task) => ({
      calls: [call("schedule", { action: "create", reminder: `Reminder: ${task}`, inSeconds: 10 })],
      answer: ([outcome = ""]) => outcome.replace(/ Tell the user.*/, ""),
    }),
  ],
  [
    /\b(?:delegate|sub-?agent)\b/i,
    () => ({
      calls: [call("delegate_task", { task: "Look through the workspace, and say what it holds." })],
      answer: ([report]) => `My sub-agent reports: ${report}`,
    }),
  ],
  [/\b(?:budget|files?|write|tools?)\b/i, () => budget],
];

function sceneFor(request: string, messages: DemoMessage[]): Scene {
  // Asked to distil notes, it keeps every line.
  const [, memory, fresh] = /^<memory>\n(.*)\n<\/memory>\n\n<notes>\n(.*)\n<\/notes>/s.exec(request) ?? [];
  if (fresh) return saying(`${memory}\n${fresh}`.trim());
  if (messages[0]?.text.includes("You are a sub-agent")) return survey;
  const [pattern, play] = SCENES.find(([each]) => each.test(request)) ?? [/^/, () => saying(MENU)];
  const { calls, answer } = play(pattern.exec(request)?.[1] ?? "", messages);
  return { calls, answer: (results) => `${answer(results)}\n\n${LABEL}` };
}

export function demoReply(messages: DemoMessage[]): DemoReply {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const request = (messages[asked]?.text ?? "").replace(/^\[\[.*\n/gm, "").trim();
  const results = messages.slice(asked).flatMap(({ role, text }) => (role === "tool" ? [text] : []));
  const { calls, answer } = sceneFor(request, messages);
  const next = calls[results.length];
  return next ? { calls: [next] } : { text: answer(results) };
}
