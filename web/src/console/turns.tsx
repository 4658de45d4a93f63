import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Answer, api } from "../api.ts";
import { formatCount, formatDuration, formatTime, formatUsd } from "../format.ts";
import { hrefOf } from "../router.ts";
import { useLoad } from "../ui/hooks.ts";
import { Loaded, Pager, Problem, Section, Table } from "../ui/parts.tsx";

type Turn = Answer<"GET /admin/turns">["turns"][number];

const PAGE = 50;

const TURN_COLUMNS: Record<string, (turn: Turn) => ComponentChildren> = {
  Turn: ({ id }) => <a href={hrefOf("console", "turns", id)}>Turn {id}</a>,
  Began: ({ createdAt }) => formatTime(createdAt),
  Account: ({ accountId }) => accountId,
  Status: ({ status }) => <span class={`badge ${status}`}>{status}</span>,
};

const cause = ({ error }: { error: string | null }): VNode => <span class="prose">{error}</span>;
const lengthOf = ({ createdAt, endedAt }: Turn): number => (endedAt ?? Date.now()) - createdAt;

export function Turns(): VNode {
  const [before, setBefore] = useState<number>();
  const loading = useLoad(() => api("GET /admin/turns", { query: { before, limit: PAGE } }), [before]);
  return (
    <Section title="Turns" about="Their time and cost. What people wrote is never shown here.">
      <Loaded of={loading}>
        {({ turns }) => (
          <>
            <Table
              rows={turns}
              empty="No turns yet."
              columns={{
                ...TURN_COLUMNS,
                Took: (turn) => formatDuration(lengthOf(turn)),
                Cost: ({ usd }) => formatUsd(usd),
              }}
            />
            <Pager at={before} next={turns[PAGE - 1]?.id} onGo={setBefore} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function Failures(): VNode {
  const loading = useLoad(() => api("GET /admin/failures"));
  return (
    <Loaded of={loading}>
      {({ turns, replies }) => (
        <>
          <Section title="Turns that failed or needed another run">
            <Table rows={turns} empty="None in the last week." columns={{ ...TURN_COLUMNS, Cause: cause }} />
          </Section>
          <Section title="Replies that could not be delivered">
            <Table
              rows={replies}
              empty="None in the last week."
              columns={{
                Queued: ({ createdAt }) => formatTime(createdAt),
                Channel: ({ channel }) => channel,
                Attempts: ({ attempts }) => attempts,
                Cause: cause,
              }}
            />
          </Section>
        </>
      )}
    </Loaded>
  );
}

export function TurnTimeline({ id }: { id: string }): VNode {
  const loading = useLoad(() => api("GET /admin/turns/:id", { params: { id } }));
  return (
    <Loaded of={loading}>
      {({ turn, steps, traceUrl }) => {
        const share = (ms: number): string => `${(100 * ms) / (lengthOf(turn) || 1)}%`;
        const facts = [
          turn.status,
          turn.accountId,
          formatTime(turn.createdAt),
          formatDuration(lengthOf(turn)),
          formatUsd(turn.usd),
        ];
        return (
          <Section
            title={`Turn ${turn.id}`}
            about={facts.join(" · ")}
            actions={
              traceUrl && (
                <a class="button" href={traceUrl} target="_blank" rel="noopener noreferrer">
                  Open its trace in Inngest
                </a>
              )
            }
          >
            <Problem error={turn.error} />
            <Table
              rows={steps}
              empty="This turn has no steps on record."
              columns={{
                Step: ({ name, failed }) => [
                  <code>{name}</code>,
                  " ",
                  failed && <span class="badge failed">failed</span>,
                ],
                When: ({ kind, startedAt, ms }) => (
                  <div class="track" role="img" aria-label={`${formatDuration(startedAt - turn.createdAt)} in`}>
                    <div
                      class={kind}
                      style={{ marginLeft: share(startedAt - turn.createdAt), width: share(ms ?? 0) }}
                    />
                  </div>
                ),
                Took: ({ ms }) => (ms === null ? "–" : formatDuration(ms)),
                "Tokens in": ({ inputTokens }) => inputTokens != null && formatCount(inputTokens),
                "Tokens out": ({ outputTokens }) => outputTokens != null && formatCount(outputTokens),
                Cost: ({ usd, estimated }) => usd !== undefined && `${estimated ? "about " : ""}${formatUsd(usd)}`,
              }}
            />
          </Section>
        );
      }}
    </Loaded>
  );
}
