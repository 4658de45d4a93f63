import { z } from "zod";
import type { Contract } from "./endpoint.ts";

/** Times are milliseconds since the epoch, and days are UTC. No answer here holds anyone's message. */

const role = z.enum(["owner", "member", "trial"]);
const pageSize = z.coerce.number().int().min(1).max(500).default(100);

export const limitSchema = z.object({
  name: z.string(),
  title: z.string(),
  unit: z.enum(["messages", "usd", "executions"]),
  used: z.number(),
  allowed: z.number(),
  resetsAt: z.int(),
});

export const accountSchema = z.object({
  id: z.string(),
  name: z.string().nullable(),
  role,
  /** False while the role only follows the settings. */
  granted: z.boolean(),
  blocked: z.boolean(),
  trialEndsAt: z.int().nullable(),
  /** Null for the role's own limit. */
  dailyMessages: z.int().nullable(),
  dailyUsd: z.number().nullable(),
  messagesToday: z.int(),
  usdToday: z.number(),
  usdThisMonth: z.number(),
  createdAt: z.int(),
});

export const invitationSchema = z.object({
  id: z.string(),
  role: role.exclude(["trial"]),
  note: z.string().nullable(),
  status: z.enum(["open", "used", "expired", "revoked"]),
  usedBy: z.string().nullable(),
  expiresAt: z.int(),
  createdAt: z.int(),
});

export const usageDaySchema = z.object({
  day: z.string(),
  usd: z.number(),
  messages: z.int(),
  executions: z.int(),
  turns: z.int(),
  failedTurns: z.int(),
  /** From a turn's start to its answer. */
  medianMs: z.number().nullable(),
  p95Ms: z.number().nullable(),
});

export const turnSchema = z.object({
  id: z.int(),
  accountId: z.string(),
  channel: z.string(),
  status: z.string(),
  /** The Inngest run that held it last; empty between two runs. */
  runId: z.string(),
  failures: z.int(),
  error: z.string().nullable(),
  usd: z.number(),
  createdAt: z.int(),
  endedAt: z.int().nullable(),
});

export const stepSchema = z.object({
  /** `model` is one attempt at a model call; `service` is a search, a transcription or sandbox time. */
  kind: z.enum(["model", "tool", "service"]),
  name: z.string(),
  startedAt: z.int(),
  /** Null while it runs, or if it never ended. */
  ms: z.int().nullable(),
  inputTokens: z.int().nullish(),
  outputTokens: z.int().nullish(),
  usd: z.number().optional(),
  estimated: z.boolean().optional(),
  failed: z.boolean().optional(),
});

export const adminContract = {
  "GET /admin/accounts": {
    summary: "List accounts by id; pass `next` as `after` for more",
    query: z.object({ after: z.string().default(""), limit: pageSize }),
    response: z.object({ accounts: z.array(accountSchema), next: z.string().optional() }),
  },
  "PATCH /admin/accounts/:id": {
    summary: "Promote, limit or block an account",
    body: z.strictObject({
      role: role.optional(),
      blocked: z.boolean().optional(),
      dailyMessages: z.int().nonnegative().nullable().optional(),
      dailyUsd: z.number().nonnegative().max(1e9).nullable().optional(),
      trialEndsAt: z.int().nonnegative().max(8e12).optional(),
    }),
    response: accountSchema,
  },
  "GET /admin/invitations": {
    summary: "List invitations, newest first",
    query: z.object({ before: z.coerce.number().int().optional(), limit: pageSize }),
    response: z.object({ invitations: z.array(invitationSchema) }),
  },
  "POST /admin/invitations": {
    summary: "Make a one-time invitation; its token and links are shown only now",
    status: 201,
    body: z.strictObject({
      role: invitationSchema.shape.role.default("member"),
      note: z.string().max(200).optional(),
      days: z.number().positive().max(365).optional(),
    }),
    response: z.object({
      id: z.string(),
      token: z.string(),
      expiresAt: z.int(),
      links: z.object({ web: z.string(), telegram: z.string().optional(), slack: z.string().optional() }),
    }),
  },
  "DELETE /admin/invitations/:id": { summary: "Revoke an invitation, and the access that it gave" },
  "GET /admin/usage": {
    summary: "Spend, turns and latency by day, oldest first, with the budgets and their alerts",
    query: z.object({ days: z.coerce.number().int().min(1).max(366).default(30), accountId: z.string().optional() }),
    response: z.object({
      days: z.array(usageDaySchema),
      budgets: z.array(limitSchema),
      alerts: z.array(z.object({ text: z.string(), createdAt: z.int() })),
    }),
  },
  "GET /admin/failures": {
    summary: "Turns that failed or needed another run, and replies that could not be delivered",
    query: z.object({ days: z.coerce.number().int().min(1).max(90).default(7), limit: pageSize }),
    response: z.object({
      turns: z.array(turnSchema),
      replies: z.array(
        z.object({
          id: z.int(),
          channel: z.string(),
          attempts: z.int(),
          error: z.string().nullable(),
          createdAt: z.int(),
        }),
      ),
    }),
  },
  "GET /admin/turns": {
    summary: "List turns, newest first; pass the last id as `before` for more",
    query: z.object({ before: z.coerce.number().int().optional(), limit: pageSize }),
    response: z.object({ turns: z.array(turnSchema) }),
  },
  "GET /admin/turns/:id": {
    summary: "One turn's steps, with their time, tokens and cost",
    response: z.object({ turn: turnSchema, traceUrl: z.string().optional(), steps: z.array(stepSchema) }),
  },
} satisfies Contract;
