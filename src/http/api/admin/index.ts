import type { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { DAY_MS } from "../../../ledger/limits.ts";
import type { Services } from "../../../services.ts";
import { atomically } from "../../../store/database.ts";
import { revokeInvitation } from "../../../store/invitations.ts";
import {
  selectAccountsAfter,
  selectDeadReplies,
  selectFailedTurns,
  selectInvitations,
  selectTurnsBefore,
} from "../../../store/overview.ts";
import { parseInput } from "../../request.ts";
import type { ApiEnv } from "../caller.ts";
import { adminContract } from "../contract/admin.ts";
import { implement } from "../implement.ts";
import { changeAccount, presentAccount } from "./accounts.ts";
import { invite, presentInvitation } from "./invitations.ts";
import { presentTurn, timelineOf } from "./turns.ts";
import { usageByDay } from "./usage.ts";

const NEWEST = Number.MAX_SAFE_INTEGER;
const turnId = z.coerce.number({ error: "A turn's id is a number" }).int();

/** The operator's API. Whoever mounts it lets only owners through. */
export function adminRoutes(services: Services): Hono<ApiEnv> {
  const { db } = services;
  return implement(adminContract, {
    "GET /admin/accounts": async ({ query: { after, limit } }) => {
      const accounts = (await selectAccountsAfter(db, after, limit)).map(presentAccount);
      return { accounts, next: accounts[limit - 1]?.id };
    },
    "PATCH /admin/accounts/:id": ({ params, body }) => changeAccount(services, params.id, body),
    "GET /admin/invitations": async ({ query: { before = NEWEST, limit } }) => ({
      invitations: (await selectInvitations(db, before, limit)).map(presentInvitation),
    }),
    "POST /admin/invitations": ({ body }) => invite(services, body),
    "DELETE /admin/invitations/:id": async ({ params }) => {
      if (!(await revokeInvitation(db, params.id))) throw new HTTPException(404, { message: "No such invitation" });
    },
    "GET /admin/usage": ({ query }) => usageByDay(services, query),
    "GET /admin/failures": async ({ query: { days, limit } }) => {
      const since = Date.now() - days * DAY_MS;
      const [turns, replies] = await atomically(db, [
        selectFailedTurns(db, since, limit),
        selectDeadReplies(db, since, limit),
      ]);
      return { turns: turns.map(presentTurn), replies };
    },
    "GET /admin/turns": async ({ query: { before = NEWEST, limit } }) => ({
      turns: (await selectTurnsBefore(db, before, limit)).map(presentTurn),
    }),
    "GET /admin/turns/:id": ({ params }) => timelineOf(services, parseInput(turnId, params.id)),
  });
}
