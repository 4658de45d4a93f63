import type { VNode } from "preact";
import { api } from "../api.ts";
import { formatCount, formatTime, formatUsd } from "../format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Limits } from "../ui/limits.tsx";
import { Loaded, Section } from "../ui/parts.tsx";

export function Usage(): VNode {
  const usage = useLoad(() => api("GET /usage"));
  const trialEndsAt = usage.data?.trialEndsAt;
  return (
    <Section
      title="Usage"
      about={trialEndsAt && `Your trial ${trialEndsAt > Date.now() ? "ends" : "ended"} on ${formatTime(trialEndsAt)}.`}
    >
      <Loaded of={usage}>
        {({ messagesToday, usdToday, usdThisMonth, limits }) => (
          <>
            <div class="tiles">
              {[
                ["Messages today", formatCount(messagesToday)],
                ["Spent today", formatUsd(usdToday)],
                ["Spent this month", formatUsd(usdThisMonth)],
              ].map(([title, figure]) => (
                <div class="card padded tile" key={title}>
                  <span class="muted">{title}</span>
                  <strong>{figure}</strong>
                </div>
              ))}
            </div>
            {limits.length > 0 && <Limits limits={limits} />}
          </>
        )}
      </Loaded>
    </Section>
  );
}
