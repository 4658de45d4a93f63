import type { Item } from "../../src/http/api/contract/chat.ts";
import { type FeedState, isBusy, isOpen } from "../../web/src/feed.ts";
import { gistOf } from "../../web/src/format.ts";
import type { Screen } from "./screen.ts";

function describe(item: Item): string {
  if (item.type === "user" || item.type === "result") return "";
  if (item.type === "file") return `[Sent the file ${item.name}. It is in the web app.] ${item.text}`;
  if (item.type !== "choice") return item.text;
  return [item.text, "", ...item.buttons.map(({ label }, index) => `  ${index + 1}. ${label}`)].join("\n");
}

/** The command that a typed number stands for, if the agent has just offered a choice. */
export function chosenCommand({ items, openQuestions }: FeedState, line: string): string | undefined {
  const offer = items.findLast(
    (item, index) =>
      item.type === "choice" && isOpen(item, openQuestions) && (item.question || index === items.length - 1),
  );
  return offer?.type === "choice" && /^\s*\d+\s*$/.test(line) ? offer.buttons[Number(line) - 1]?.command : undefined;
}

/** Returns what prints each change of a conversation, from the first state that it is given on. */
export function narrator(screen: Screen): (state: FeedState) => void {
  let told: number | undefined;
  /** The whole lines of a preview that are on the screen already. */
  let streamed = "";

  /** Prints whole lines of an answer. If it does not go on from what was streamed, it has begun again. */
  function continueWith(text: string): void {
    const rest = text.startsWith(streamed) ? text.slice(streamed.length) : `[Again:]\n${text}`;
    if (rest) screen.print(rest.replace(/\n$/, ""));
    streamed = text;
  }

  return (state) => {
    const { items, preview, openQuestions } = state;
    if (!state.isLoaded) return;
    const isNews = (item: Item): boolean =>
      told === undefined ? item.type === "choice" && openQuestions.includes(item.question ?? "") : item.id > told;
    for (const item of items.filter(isNews)) {
      const text = describe(item);
      if (item.type === "assistant" && text) continueWith(`${text}\n\n`);
      else if (text) screen.print(`${text}\n`);
      if (item.type !== "assistant") continue;
      streamed = "";
      for (const call of item.calls) screen.remark(`› ${call.name} ${gistOf(call)}`);
    }
    told = state.after;
    if (!screen.isInteractive) return;

    if (preview?.type === "text") {
      const whole = preview.text.lastIndexOf("\n") + 1;
      if (whole > 0) continueWith(preview.text.slice(0, whole));
      return screen.hint(preview.text.slice(whole));
    }
    if (!isBusy(state)) streamed = "";
    if (state.problem) return screen.hint("[The agent does not answer. Trying again…]");
    screen.hint(isBusy(state) && openQuestions.length === 0 ? `[${preview?.status ?? "Thinking"}… /stop ends it]` : "");
  };
}
