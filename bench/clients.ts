import { connect, createServer } from "node:net";
import { sendEvent } from "../cli/local/engine.ts";
import { ADMIN_TOKEN } from "../test/support/stack.ts";
import { until } from "../test/support/wait.ts";

/**
 * A client's `open()` gives a new user's conversation. Its `send()` says something, and `shown()` lists
 * what the user has been shown so far, as `{ text, at, final }`.
 */

let serial = 0;

function telegramChat(app, send) {
  const chat = 7_000_000 + serial++;
  return {
    send: () => send(chat),
    shown: () => [
      ...app.telegram.draftsIn(chat),
      ...app.telegram.messagesIn(chat).map((message) => ({ ...message, final: true })),
    ],
  };
}

export const telegramClient = (app) => ({
  name: "Telegram",
  open: () => telegramChat(app, (chat) => app.say(chat, "Go")),
});

/** The chats that `telegramClient` will use. */
export const benchChats = () => Array.from({ length: 6000 }, (_, index) => 7_000_000 + index).join(",");

export function slackClient(slack) {
  return {
    name: "Slack",
    open() {
      const id = serial++;
      const seen = new Map();
      let thread;
      return {
        async send() {
          thread = await slack.say("Go", { user: `U${id}`, channel: `D${id}` });
        },
        shown() {
          // A preview is removed once the answer is ready, so it has to be noted as it passes.
          for (const message of slack.shownIn(thread)) seen.set(message.ts, { ...message, final: !message.isStream });
          return [...seen.values()];
        },
      };
    },
  };
}

/** As the web app does: listens on the live socket, and reads the transcript when told that it changed. */
export async function apiClient(app) {
  const shown = new Map();
  const socket = new WebSocket(`${app.url.replace("http", "ws")}/api/v1/events`, {
    headers: { Authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  socket.onmessage = async ({ data }) => {
    const { type, conversation, text } = JSON.parse(data);
    if (type === "text") shown.get(conversation).push({ text, at: Date.now() });
    if (type !== "changed") return;
    const { messages } = await (await app.api(`/conversations/${conversation}/messages`)).json();
    shown.get(conversation).push({ text: messages.at(-1).text, at: Date.now(), final: true });
  };
  await until(() => socket.readyState === WebSocket.OPEN);
  return {
    name: "API and web",
    open() {
      const id = `bench-${serial++}`;
      shown.set(id, []);
      return {
        send: () => app.api(`/conversations/${id}/messages`, { body: { text: "Go" } }),
        shown: () => shown.get(id),
      };
    },
  };
}

function forward(port, url) {
  const server = createServer({ noDelay: true }, (socket) => {
    const upstream = connect({ port: Number(new URL(url).port), host: "127.0.0.1", noDelay: true });
    for (const end of [socket, upstream]) end.on("error", () => end.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  server.listen(port, "127.0.0.1").unref();
}

/** A running peer, whose model and Telegram calls come to `ports`. Its messages go straight to its Inngest server. */
export function peerClient(app, engineUrl, [modelPort, telegramPort]) {
  forward(modelPort, app.model.url);
  forward(telegramPort, app.telegram.url);
  const session = Date.now();
  const send = (chat) =>
    sendEvent(engineUrl, {
      name: "agent.message.received",
      data: {
        message: "Go",
        sessionKey: `telegram-${chat}-${session}`,
        sender: { id: String(chat), name: "Ada" },
        channel: "telegram",
        destination: { chatId: String(chat) },
        channelMeta: { chatType: "private" },
      },
    });
  return { name: "Peer", open: () => telegramChat(app, send) };
}
