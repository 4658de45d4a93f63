import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Call, Item } from "../../../src/http/api/contract/chat.ts";
import { api, urlOf } from "../api.ts";
import { isOpen } from "../feed.ts";
import { formatBytes, formatTime, gistOf } from "../format.ts";
import { fileHref } from "../router.ts";
import { useLoad } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Code, Markdown } from "../ui/markdown.tsx";
import { Loaded } from "../ui/parts.tsx";

type ItemOf<Type> = Extract<Item, { type: Type }>;

const TASK_POLL_MS = 1500;

interface Surroundings {
  conversation: string;
  turn: number | null;
  openQuestions: string[];
  onPress?(command: string): void;
}

/** How a message tells the model of a file that came with it. */
const ATTACHED = /^\[Attached file, saved as "([^"\\]+)" \(\d+ bytes\)\]$/gm;

export function Bubble({ text, note }: { text: string; note?: string }): VNode {
  const words = text.replace(ATTACHED, "").trim();
  return (
    <div class="from-user">
      {words && <p class="bubble">{words}</p>}
      {[...text.matchAll(ATTACHED)].map(([, path = ""]) => (
        <a class="button" href={fileHref(path)}>
          <Icon name="attach" />
          {path.split("/").at(-1)}
        </a>
      ))}
      {note && <small class="muted">{note}</small>}
    </div>
  );
}

function Task({ conversation, task }: { conversation: string; task: string }): VNode {
  const timeline = useLoad(() =>
    api("GET /conversations/:id/timeline", { params: { id: conversation }, query: { task } }),
  );
  useEffect(() => {
    if (!timeline.data?.turn && !timeline.data?.waiting.length) return;
    const timer = setTimeout(timeline.reload, TASK_POLL_MS);
    return () => clearTimeout(timer);
  }, [timeline.data]);
  return (
    <div class="task">
      <Loaded of={timeline}>
        {({ items, turn }) => (
          <>
            <Entries
              items={items.slice(items.findLastIndex(({ type }) => type === "user") + 1)}
              conversation={conversation}
              turn={turn}
              openQuestions={[]}
            />
            {turn !== null && <p class="working">The sub-agent is working</p>}
          </>
        )}
      </Loaded>
    </div>
  );
}

function ToolCall(props: { call: Call; result?: ItemOf<"result">; isRunning: boolean; conversation: string }): VNode {
  const { call, result, conversation } = props;
  const isTask = /^delegate_(async_)?task$/.test(call.name);
  const state = result ? (result.isError ? "failed" : "done") : props.isRunning ? "running" : "unfinished";
  const [isUnfolded, setUnfolded] = useState(false);
  const icon = ({ done: "check", failed: "warning", running: "clock", unfinished: "dash" } as const)[state];
  return (
    <details class={`call ${state}`} onToggle={(event) => setUnfolded(event.currentTarget.open)}>
      <summary>
        <Icon name={icon} />
        <code>{call.name}</code>
        <span class="gist">{gistOf(call)}</span>
        <span class="unseen">({state})</span>
      </summary>
      {isUnfolded && (
        <div class="call-body">
          <Code label="Arguments" text={call.arguments} />
          {isTask && <Task key={state} conversation={conversation} task={call.key} />}
          {result && <Code label={result.isError ? "Error" : "Result"} text={result.text} />}
        </div>
      )}
    </details>
  );
}

function SentFile({ item, conversation }: { item: ItemOf<"file">; conversation: string }): VNode {
  const href = urlOf("GET /conversations/:id/files/:item", { params: { id: conversation, item: item.id } });
  return (
    <div class="sent-file">
      {item.isImage && <img src={href} alt={item.text || item.name} loading="lazy" />}
      <a class="button" href={href} download={item.name}>
        <Icon name="file" />
        {item.name}
        <span class="muted">{formatBytes(item.size)}</span>
      </a>
      {item.text && <Markdown text={item.text} />}
    </div>
  );
}

function Choice({ item, openQuestions, onPress }: { item: ItemOf<"choice"> } & Surroundings): VNode {
  const canPress = isOpen(item, openQuestions);
  return (
    <div class={canPress ? "choice open" : "choice"}>
      <Markdown text={item.text} />
      {canPress && (
        <div class="row">
          {item.buttons.map(({ label, command }) => (
            <button type="button" key={command} onClick={() => onPress?.(command)}>
              {label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

export function Entries({ items, ...around }: { items: Item[] } & Surroundings): VNode {
  const { conversation, turn } = around;
  const results = new Map(items.flatMap((item) => (item.type === "result" ? [[item.call, item]] : [])));
  function content(item: Exclude<Item, { type: "result" }>): VNode {
    if (item.type === "user") return <Bubble text={item.text} />;
    if (item.type === "file") return <SentFile item={item} conversation={conversation} />;
    if (item.type === "choice") return <Choice item={item} {...around} />;
    if (item.type === "notice") return <Markdown text={item.text} />;
    return (
      <>
        {item.text && <Markdown text={item.text} />}
        {item.calls.map((call) => (
          <ToolCall
            key={call.key}
            call={call}
            result={results.get(call.key)}
            isRunning={item.turn === turn}
            conversation={conversation}
          />
        ))}
      </>
    );
  }
  return (
    <>
      {items.map(
        (item) =>
          item.type !== "result" && (
            <div
              key={item.id}
              class={`entry ${item.type}-entry`}
              title={item.type === "user" ? formatTime(item.at) : undefined}
            >
              {content(item)}
            </div>
          ),
      )}
    </>
  );
}
