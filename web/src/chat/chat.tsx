import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Me } from "../../../src/http/api/contract/session.ts";
import { api, urlOf } from "../api.ts";
import { EMPTY_FEED, Feed, type FeedState, isBusy } from "../feed.ts";
import { useAction } from "../ui/hooks.ts";
import { Markdown } from "../ui/markdown.tsx";
import { ActionButton } from "../ui/parts.tsx";
import { Composer, type Message } from "./composer.tsx";
import { Bubble, Entries } from "./entries.tsx";

const SUGGESTIONS = [
  "What can you do?",
  "Make a trip budget",
  "Remember that I like tea",
  "Have a sub-agent list my files",
];

/** Within this many pixels of the end, the view follows what arrives. */
const FOLLOW_WITHIN = 80;

function useFeed(id: string): [FeedState, { current: Feed | undefined }] {
  const [state, setState] = useState(EMPTY_FEED);
  const feed = useRef<Feed>(undefined);
  useLayoutEffect(() => {
    const events = location.origin.replace(/^http/, "ws") + urlOf("GET /events", { query: { conversation: id } });
    const followed = new Feed(
      {
        read: (query) => api("GET /conversations/:id/timeline", { params: { id }, query }),
        connect: () => new WebSocket(events),
      },
      setState,
    );
    feed.current = followed;
    // A laptop that wakes has a socket that only looks open.
    const catchUp = (): unknown => document.hidden || followed.refresh();
    document.addEventListener("visibilitychange", catchUp);
    return () => {
      document.removeEventListener("visibilitychange", catchUp);
      followed.close();
    };
  }, [id]);
  return [state, feed];
}

function Activity({ state }: { state: FeedState }): VNode | null {
  const { preview, openQuestions } = state;
  if (preview?.type === "text") {
    return (
      <div class="entry streaming" aria-busy="true">
        <Markdown text={preview.text} />
      </div>
    );
  }
  if (openQuestions.length > 0) return <p class="muted">Waiting for your answer</p>;
  return isBusy(state) ? <p class="working">{preview?.status ?? "Thinking"}</p> : null;
}

interface ChatProps {
  id: string;
  agentName: string;
  me: Me;
  onSent(): void;
}

export function Chat({ id, agentName, me, onSent }: ChatProps): VNode {
  const [state, feed] = useFeed(id);
  const { items, waiting, turn } = state;
  const action = useAction();
  const view = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  const drawn = useRef({ first: items[0], height: 0 });
  const posting = useRef<Promise<unknown>>(Promise.resolve());

  useLayoutEffect(() => {
    const box = view.current;
    if (!box) return;
    const { first, height } = drawn.current;
    drawn.current = { first: items[0], height: box.scrollHeight };
    if (isFollowing.current) box.scrollTop = box.scrollHeight;
    // Earlier messages have come in above what is being read.
    else if (first !== items[0]) box.scrollTop += box.scrollHeight - height;
  });

  async function send({ key = crypto.randomUUID(), ...body }: Message): Promise<void> {
    const post = () =>
      api("POST /conversations/:id/messages", { params: { id }, body, headers: { "Idempotency-Key": key } });
    // One at a time, so that messages typed quickly arrive in order.
    posting.current = posting.current.then(post, post);
    await posting.current;
    isFollowing.current = true;
    void feed.current?.refresh();
    onSent();
  }
  const press = (text: string): Promise<void> => action.run(() => send({ text }));

  return (
    <div class="chat">
      <div
        class="chat-view"
        ref={view}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_WITHIN;
        }}
      >
        {state.isLoaded && items.length + waiting.length === 0 ? (
          <div class="welcome">
            <img src="/icon.svg" alt="" width="56" height="56" />
            <h1>How can I help?</h1>
            <p class="muted">
              I am {agentName}. I can work with files, read the web, remember things and keep a schedule.
            </p>
            <div class="suggestions">
              {SUGGESTIONS.map((text) => (
                <ActionButton key={text} action={action} work={() => send({ text })}>
                  {text}
                </ActionButton>
              ))}
            </div>
          </div>
        ) : (
          <div class="entries">
            <h1 class="unseen">Conversation</h1>
            {state.before !== undefined && (
              <ActionButton action={action} work={async () => feed.current?.readOlder()}>
                Show earlier messages
              </ActionButton>
            )}
            {state.isLoaded && (
              // biome-ignore lint/a11y/noNoninteractiveTabindex: arrow keys scroll only what has focus
              <div role="log" aria-label="Messages" class="log" tabIndex={0}>
                <Entries
                  items={items}
                  conversation={id}
                  turn={turn}
                  openQuestions={state.openQuestions}
                  onPress={press}
                />
              </div>
            )}
            {turn !== null && <Activity state={state} />}
            {waiting.map((message) => (
              <Bubble
                key={message.id}
                text={message.text}
                note={turn === null ? undefined : "Heard. I will read it before my next step."}
              />
            ))}
            {turn === null && <Activity state={state} />}
          </div>
        )}
      </div>
      <div class="chat-foot">
        <Composer
          conversation={id}
          commands={me.commands}
          problem={state.problem ?? action.error}
          onSend={send}
          onStop={isBusy(state) ? () => press(turn === null ? "/stop" : `/stop ${turn}`) : undefined}
        />
      </div>
    </div>
  );
}
