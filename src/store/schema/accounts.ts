import { sql } from "drizzle-orm";
import { index, integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Route } from "../../events.ts";
import { createdAt } from "./columns.ts";

export const ROLES = ["owner", "member", "trial"] as const;
export type Role = (typeof ROLES)[number];

/**
 * Who is admitted and who pays: a Telegram user, a web user or a Slack team. A team is never an owner:
 * an owner who belongs to one has a second row, under their id as a person. Rows outlive `/delete`.
 */
export const accounts = sqliteTable(
  "accounts",
  {
    id: text("id").primaryKey(),
    role: text("role", { enum: ROLES }).notNull(),
    /** The role came from an invitation or the owner. Otherwise it follows the settings, message by message. */
    granted: integer("granted", { mode: "boolean" }).notNull().default(false),
    blocked: integer("blocked", { mode: "boolean" }).notNull().default(false),
    name: text("name"),
    /** Where to say things that no message asked for. */
    address: text("address", { mode: "json" }).$type<{ sessionKey: string; route: Route; shared: boolean }>(),
    /** Limits of this account's own, in place of its role's. */
    dailyMessages: integer("daily_messages"),
    dailyMicros: integer("daily_micros"),
    welcomed: integer("welcomed", { mode: "boolean" }).notNull().default(false),
    trialEndsAt: integer("trial_ends_at"),
    /** What becomes of a trial's data next, and when. Null for anyone who has ever been more than a trial. */
    expiryStep: text("expiry_step", { enum: ["announce", "remove"] }),
    expiryDueAt: integer("expiry_due_at"),
    createdAt: createdAt(),
  },
  (table) => [
    index("accounts_by_role").on(table.role, table.trialEndsAt),
    index("accounts_expiring").on(table.expiryDueAt).where(sql`expiry_due_at IS NOT NULL`),
  ],
);

export type Account = typeof accounts.$inferSelect;

export const invitations = sqliteTable(
  "invitations",
  {
    /** The token's digest. The token itself is stored nowhere. */
    id: text("id").primaryKey(),
    role: text("role", { enum: ["owner", "member"] }).notNull(),
    /** For the first owner. Once one such is used, the others are revoked. */
    claim: integer("claim", { mode: "boolean" }).notNull().default(false),
    note: text("note"),
    expiresAt: integer("expires_at").notNull(),
    revoked: integer("revoked", { mode: "boolean" }).notNull().default(false),
    /** The account that it gave its role to, and the person who used it. */
    accountId: text("account_id"),
    usedBy: text("used_by"),
    createdAt: createdAt(),
  },
  (table) => [
    index("invitations_by_time").on(table.createdAt),
    index("invitations_claims").on(table.usedBy).where(sql`claim`),
  ],
);

export type Invitation = typeof invitations.$inferSelect;

/** How much each sender has sent in the latest minute that they sent anything. */
export const rates = sqliteTable("rates", {
  sender: text("sender").primaryKey(),
  minute: integer("minute").notNull(),
  count: integer("count").notNull(),
});

export const SPEND_KINDS = ["turn", "summary", "distillation", "transcription", "search", "sandbox"] as const;

/** One row for each attempt at something that costs money. Money is in millionths of a US dollar. */
export const ledger = sqliteTable(
  "ledger",
  {
    id: text("id").primaryKey(),
    accountId: text("account_id").notNull(),
    /** Whether it counts against the share that trials get. */
    trial: integer("trial", { mode: "boolean" }).notNull(),
    kind: text("kind", { enum: SPEND_KINDS }).notNull(),
    turnId: integer("turn_id"),
    day: text("day").notNull(),
    /** What is reserved, and once settled what it cost. */
    micros: integer("micros").notNull(),
    /** Null once settled. A reservation that outlives this time belongs to a run that crashed. */
    heldUntil: integer("held_until"),
    /** The true cost is unknown. */
    estimated: integer("estimated", { mode: "boolean" }).notNull(),
    model: text("model"),
    inputTokens: integer("input_tokens"),
    outputTokens: integer("output_tokens"),
    /** Seconds or searches, for what is not a model call. */
    quantity: real("quantity"),
    ms: integer("ms"),
    createdAt: createdAt(),
  },
  (table) => [
    index("ledger_held").on(table.heldUntil).where(sql`held_until IS NOT NULL`),
    index("ledger_by_turn").on(table.turnId).where(sql`turn_id IS NOT NULL`),
    index("ledger_by_day").on(table.day),
  ],
);

export type LedgerRow = typeof ledger.$inferSelect;

/** Running totals for one UTC day, so that no limit has to sum the ledger. */
export const usage = sqliteTable(
  "usage",
  {
    /** An account's id, `all` or `trials`. */
    scope: text("scope").notNull(),
    day: text("day").notNull(),
    messages: integer("messages").notNull().default(0),
    micros: integer("micros").notNull().default(0),
    executions: integer("executions").notNull().default(0),
    /** The limit that ended one of the account's turns, and its size then. Raising it lets the account go on. */
    stoppedBy: text("stopped_by"),
    stoppedAt: integer("stopped_at"),
  },
  (table) => [primaryKey({ columns: [table.scope, table.day] })],
);

/** What the owners are to be told about a budget, once for each period and level. */
export const alerts = sqliteTable(
  "alerts",
  {
    key: text("key").primaryKey(),
    text: text("text").notNull(),
    told: integer("told", { mode: "boolean" }).notNull().default(false),
    createdAt: createdAt(),
  },
  (table) => [index("alerts_by_time").on(table.told, table.createdAt)],
);
