import { EventEmitter, once } from "node:events";
import { chatContract } from "../../src/http/api/contract/chat.ts";
import { messageOf } from "../../src/log.ts";
import { Feed, type FeedSource, isBusy, type Socket } from "../../web/src/feed.ts";
import { type Api, connect, type Target } from "../api.ts";
import { chosenCommand, narrator } from "../chat/narrator.ts";
import { openScreen } from "../chat/screen.ts";

/** Node's WebSocket takes headers, which the standard one's type does not allow for. */
const NodeWebSocket = WebSocket as unknown as new (url: string, init: { headers: Record<string, string> }) => Socket;

function sourceOf(api: Api, conversation: string): FeedSource {
  const id = encodeURIComponent(conversation);
  const headers = { Authorization: `Bearer ${api.token}` };
  return {
    async read({ after }) {
      const response = await api.request(
        `/conversations/${id}/timeline${after === undefined ? "" : `?after=${after}`}`,
      );
      return chatContract["GET /conversations/:id/timeline"].response.parse(await response.json());
    },
    connect: () => new NodeWebSocket(`${api.url.replace(/^http/, "ws")}/api/v1/events?conversation=${id}`, { headers }),
  };
}

export async function chat(options: Target & { conversation: string }): Promise<void> {
  const api = connect(options.url, options.env);
  const screen = openScreen();
  // Taken now, since readline drops lines that nobody is waiting for.
  const typed = screen.lines[Symbol.asyncIterator]();
  const changes = new EventEmitter().on("change", narrator(screen));
  const feed = new Feed(sourceOf(api, options.conversation), (state) => changes.emit("change", state));

  /** Until the agent has answered or has a question, which is when piped input may go on. */
  async function agentsTurn(): Promise<void> {
    await feed.refresh();
    while (!feed.state.problem && isBusy(feed.state) && feed.state.openQuestions.length === 0)
      await once(changes, "change");
    if (feed.state.problem) throw feed.state.problem;
  }

  async function send(line: string): Promise<void> {
    const body = JSON.stringify({ text: chosenCommand(feed.state, line) ?? line });
    await api.request(`/conversations/${encodeURIComponent(options.conversation)}/messages`, { method: "POST", body });
  }

  try {
    await feed.refresh();
    if (feed.state.problem) throw feed.state.problem;
    if (screen.isInteractive) screen.remark("Say hello. /help lists the commands, and Ctrl-D leaves.");
    for await (const line of typed) {
      screen.hint("");
      if (!line.trim()) continue;
      if (screen.isInteractive)
        await send(line).then(
          () => feed.refresh(),
          (error: unknown) => screen.print(messageOf(error)),
        );
      else await send(line).then(agentsTurn);
    }
  } finally {
    feed.close();
    screen.lines.close();
  }
}
