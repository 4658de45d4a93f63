import { HTTPException } from "hono/http-exception";
import type { z } from "zod";
import { isDevMode } from "../../../functions/client.ts";
import { toUsd } from "../../../ledger/limits.ts";
import type { Services } from "../../../services.ts";
import { atomically } from "../../../store/database.ts";
import { selectSpendOf, selectToolCallsOf, selectTurn, type TurnOverview } from "../../../store/overview.ts";
import type { LedgerRow } from "../../../store/schema/accounts.ts";
import type { adminContract, stepSchema, turnSchema } from "../contract/admin.ts";

type Step = z.output<typeof stepSchema>;
type Timeline = z.output<(typeof adminContract)["GET /admin/turns/:id"]["response"]>;

export function presentTurn(turn: TurnOverview): z.output<typeof turnSchema> {
  return { ...turn, usd: toUsd(turn.micros) };
}

function presentSpend({ kind, model, micros, createdAt, ...measures }: LedgerRow): Step {
  const isModel = kind === "turn" || model !== null;
  return {
    ...measures,
    kind: isModel ? "model" : "service",
    name: model ?? kind,
    startedAt: createdAt,
    usd: toUsd(micros),
  };
}

/** The local stand-in has no pages, so a local run gets no link. */
function traceUrlOf({ config, bindings }: Services, runId: string): string | undefined {
  if (!runId || isDevMode(config, bindings)) return undefined;
  return config.INNGEST_BASE_URL
    ? `${config.INNGEST_BASE_URL}/run?runID=${runId}`
    : `https://app.inngest.com/env/${encodeURIComponent(config.INNGEST_ENV ?? "production")}/runs/${runId}`;
}

export async function timelineOf(services: Services, id: number): Promise<Timeline> {
  const { db } = services;
  const [[turn], spend, calls] = await atomically(db, [
    selectTurn(db, id),
    selectSpendOf(db, id),
    selectToolCallsOf(db, id),
  ]);
  if (!turn) throw new HTTPException(404, { message: "No such turn" });
  const steps = [...spend.map(presentSpend), ...calls.map((call): Step => ({ ...call, kind: "tool" }))];
  return {
    turn: presentTurn(turn),
    traceUrl: traceUrlOf(services, turn.runId),
    steps: steps.sort((a, b) => a.startedAt - b.startedAt),
  };
}
