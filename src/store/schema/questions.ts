import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { createdAt } from "./columns.ts";
import { conversationKey } from "./conversations.ts";

/** Calls that wait for a person: for consent, or for an answer. This row decides; events only wake the run. */
export const questions = sqliteTable(
  "questions",
  {
    /** The call's key. */
    id: text("id").primaryKey(),
    /** Where it was asked, which for a sub-agent is its parent's conversation. */
    conversationKey: conversationKey(),
    turnId: integer("turn_id").notNull(),
    tool: text("tool").notNull(),
    /** The choices for `ask_user`; null for an approval. */
    options: text("options", { mode: "json" }).$type<string[]>(),
    decision: text("decision", { enum: ["approved", "always", "denied", "answered", "interrupted", "expired"] }),
    answer: text("answer"),
    expiresAt: integer("expires_at").notNull(),
    createdAt: createdAt(),
  },
  (table) => [index("questions_by_conversation").on(table.conversationKey, table.decision)],
);

export type Question = typeof questions.$inferSelect;
export type Decision = NonNullable<Question["decision"]>;
