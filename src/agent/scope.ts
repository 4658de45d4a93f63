import type { BatchResponse } from "drizzle-orm/batch";
import { selectConversation, selectWorkspaceOf } from "../store/conversations.ts";
import type { Database } from "../store/database.ts";
import type { Lease } from "../store/lease.ts";
import { selectPayingAccount, selectRunningTurn } from "../store/turns.ts";
import { consentOf } from "../tools/consent.ts";
import type { Scope } from "../tools/tool.ts";
import type { Run } from "./run.ts";

export interface HeldTurn extends Scope {
  lease: Lease;
}

export function scopeQueries(db: Database, sessionKey: string) {
  return [
    selectRunningTurn(db, sessionKey),
    selectConversation(db, sessionKey),
    selectWorkspaceOf(db, sessionKey),
    selectPayingAccount(db, sessionKey),
  ] as const;
}

/** The turn that this run holds, if it holds one. */
export function heldTurnOf(
  run: Pick<Run, "services" | "id">,
  rows: BatchResponse<ReturnType<typeof scopeQueries>>,
): HeldTurn | undefined {
  const [[turn], [conversation], [workspace], [account]] = rows;
  if (turn?.holder !== run.id || !conversation || !workspace || !account) return undefined;
  const lease = { turnId: turn.id, holder: run.id };
  return {
    services: run.services,
    turn,
    conversation,
    workspace,
    account,
    route: turn.route,
    consent: consentOf(turn.tainted),
    lease,
  };
}
