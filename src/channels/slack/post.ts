import type { Pressed } from "../../../transforms/slack.ts";
import type { Route } from "../../events.ts";
import type { Button, Part } from "../../store/schema/outbox.ts";
import { head } from "../../text.ts";
import { splitSpans } from "../markdown/split.ts";
import type { SlackApi } from "./api.ts";
import { escapeMrkdwn, inert, unescapeMrkdwn } from "./format.ts";

const SECTION_CHARS = 3000;
const LABEL_CHARS = 75;
const EXCERPT_CHARS = 200;

type TextPart = Extract<Part, { type: "text" }>;

/** A section holds less than a message. Markup cannot be cut safely, so what is longer goes as plain text. */
function sectionsOf(whole: Pressed["sections"][number], plain: string): object[] {
  const pieces = (): object[] =>
    splitSpans([{ text: plain, marks: [] }], SECTION_CHARS, ([span]) => escapeMrkdwn(span?.text ?? "")).map(
      (piece) => ({ type: "plain_text", text: piece.markup, emoji: false }),
    );
  return (whole.text.length <= SECTION_CHARS ? [whole] : pieces()).map((text) => ({ type: "section", text }));
}

function blocksOf(part: TextPart, buttons: Button[]): object[] {
  const elements = buttons.map(({ label, command }, index) => ({
    type: "button",
    action_id: `command-${index}`,
    text: { type: "plain_text", text: head(label, LABEL_CHARS) },
    value: command,
  }));
  // Without `verbatim`, Slack turns a bare @channel in a section into a mention.
  const whole = { type: "mrkdwn", text: part.markup, verbatim: true };
  return [...sectionsOf(whole, part.plain), { type: "actions", elements }];
}

export async function postText(api: SlackApi, { destination }: Route, part: TextPart): Promise<void> {
  await api("chat.postMessage", {
    channel: destination.chatId,
    thread_ts: destination.threadId,
    text: part.markup,
    blocks: part.buttons?.length ? blocksOf(part, part.buttons) : undefined,
    // Unfurling would have Slack fetch any link that a model was tricked into writing.
    unfurl_links: false,
    unfurl_media: false,
  });
}

const unlinked = (mrkdwn: string): string => inert(mrkdwn.replace(/<(?:[^<>|]*\|)?([^<>]*)>/g, "$1"));

/** Slack can only rewrite the whole message, and has no way to turn unfurling off for that, so its links go too. */
export async function removeButtons(api: SlackApi, channel: string, { ts, text, sections }: Pressed): Promise<void> {
  const blocks = sections.flatMap((section) => {
    const shown = unlinked(section.text);
    return sectionsOf({ ...section, text: shown }, unescapeMrkdwn(shown));
  });
  // Beside blocks, `text` is only for notifications. It is cut as plain text, so that no markup is left open.
  const excerpt = head(unescapeMrkdwn(unlinked(text)).replaceAll("`", ""), EXCERPT_CHARS);
  await api("chat.update", { channel, ts, text: escapeMrkdwn(excerpt), blocks, parse: "none" });
}
