import { nextTs, TEAM } from "../support/slack/index.ts";
import { eventCallback, messageEvent } from "../support/slack/payloads.ts";
import { textUpdate } from "../support/telegram/index.ts";

/**
 * Each user has one conversation. `post(text)` makes a message and returns a function that delivers it,
 * the same each time. `shown()` lists what they have been sent, as `{ text, commands }`.
 */

export const telegramChatOf = (number) => 8_000_000 + number;

function telegramUser(app, number) {
  const chat = telegramChatOf(number);
  return {
    post(text) {
      const update = textUpdate(chat, text);
      return () => app.webhook(update);
    },
    shown: () =>
      app.telegram
        .messagesIn(chat)
        .map(({ text, at, buttons }) => ({ text, at, commands: buttons.map((button) => button.callback_data) })),
  };
}

function slackUser(slack, number) {
  const thread = { team: TEAM, channel: `D${number}`, thread_ts: nextTs() };
  return {
    post(text) {
      const fields = { user: `U${number}`, channel: thread.channel, thread_ts: thread.thread_ts };
      const payload = eventCallback(messageEvent(text.replace(/^\//, "!"), fields), TEAM);
      return () => slack.post(payload);
    },
    shown: () =>
      slack.postsIn(thread).map(({ text, at, buttons }) => ({ text, at, commands: buttons.map(({ value }) => value) })),
  };
}

function apiUser(app, number) {
  const path = `/conversations/soak-${number}/messages`;
  return {
    post(text) {
      const headers = { "Idempotency-Key": crypto.randomUUID() };
      return () => app.api(path, { body: { text }, headers });
    },
    async shown() {
      const { messages } = await (await app.api(`${path}?limit=1000`)).json();
      const replies = messages.filter(({ role }) => role === "assistant");
      return replies.map(({ text, buttons = [] }) => ({ text, commands: buttons.map(({ command }) => command) }));
    },
  };
}

/** Every tenth user is on a trial, whose daily quota they will pass. */
export const isOnTrial = (number) => number % 10 === 9;

export function createUser(app, slack, number) {
  const channel = ["slack", "slack", "slack", "api", "api"][number % 10] ?? "telegram";
  const user =
    channel === "slack" ? slackUser(slack, number) : (channel === "api" ? apiUser : telegramUser)(app, number);
  return { ...user, number, channel, sent: [], stoppedAt: 0, approved: new Set(), pressed: new Set() };
}
