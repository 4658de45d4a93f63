import type { VNode } from "preact";
import { type Answer, api } from "../api.ts";
import { formatCount, formatDuration, formatTime, formatUsd } from "../format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Limits } from "../ui/limits.tsx";
import { Loaded, Section, Table } from "../ui/parts.tsx";

type Day = Answer<"GET /admin/usage">["days"][number];

interface ChartProps {
  title: string;
  days: Day[];
  of(day: Day): number | null;
  format(value: number): string;
}

function Chart({ title, days, of, format }: ChartProps): VNode {
  const highest = Math.max(0, ...days.map((day) => of(day) ?? 0));
  return (
    <figure class="card padded tile">
      <figcaption class="spread">
        {title} <small class="muted">highest {format(highest)}</small>
      </figcaption>
      <div class="bars" role="img" aria-label={`${title} by day. The table below has the figures.`}>
        {days.map((day) => (
          <div key={day.day} title={`${day.day}: ${format(of(day) ?? 0)}`}>
            <div style={{ height: `${(100 * (of(day) ?? 0)) / (highest || 1)}%` }} />
          </div>
        ))}
      </div>
      <small class="spread muted">
        <span>{days[0]?.day}</span>
        <span>{days.at(-1)?.day}</span>
      </small>
    </figure>
  );
}

const orDash = (ms: number | null): string => (ms === null ? "–" : formatDuration(ms));

export function Overview(): VNode {
  const usage = useLoad(() => api("GET /admin/usage"));
  return (
    <Loaded of={usage}>
      {({ days, budgets, alerts }) => (
        <>
          <Section title="Budgets">
            <Limits limits={budgets} />
            {alerts.map(({ text, createdAt }) => (
              <p key={text} class="problem">
                {formatTime(createdAt)}: {text}
              </p>
            ))}
          </Section>
          <Section title="By day" about="Days are in UTC.">
            <div class="tiles">
              <Chart title="Spend" days={days} of={({ usd }) => usd} format={formatUsd} />
              <Chart title="Turns" days={days} of={({ turns }) => turns} format={formatCount} />
              <Chart title="Median latency" days={days} of={({ medianMs }) => medianMs} format={formatDuration} />
            </div>
            <Table
              rows={days.filter(({ messages, turns, usd }) => messages + turns + usd > 0).toReversed()}
              empty="Nobody has written yet."
              columns={{
                Day: ({ day }) => day,
                Spend: ({ usd }) => formatUsd(usd),
                Turns: ({ turns }) => formatCount(turns),
                Failed: ({ failedTurns }) => formatCount(failedTurns),
                Executions: ({ executions }) => formatCount(executions),
                Median: ({ medianMs }) => orDash(medianMs),
                "95th percentile": ({ p95Ms }) => orDash(p95Ms),
              }}
            />
          </Section>
        </>
      )}
    </Loaded>
  );
}
