import type { VNode } from "preact";
import type { Answer } from "../api.ts";
import { formatCount, formatTime, formatUsd } from "../format.ts";

export function Limits({ limits }: { limits: Answer<"GET /admin/usage">["budgets"] }): VNode {
  return (
    <div class="tiles">
      {limits.map(({ name, title, unit, used, allowed, resetsAt }) => {
        const format = unit === "usd" ? formatUsd : formatCount;
        return (
          <div class="card padded tile" key={name}>
            <span class="muted">{title}</span>
            <span>
              <strong>{format(used)}</strong> of {format(allowed)}
            </span>
            <progress
              class={used >= 0.8 * allowed ? "high" : undefined}
              aria-label={title}
              value={used}
              max={allowed || undefined}
            />
            <small class="muted">Resets {formatTime(resetsAt)}</small>
          </div>
        );
      })}
    </div>
  );
}
