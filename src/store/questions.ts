import { and, eq, getTableColumns, gt, isNull, or, type SQL, sql } from "drizzle-orm";
import type { Database, Statement } from "./database.ts";
import { isRunning } from "./lease.ts";
import { turns } from "./schema/conversations.ts";
import { type Decision, questions } from "./schema/questions.ts";

/** The conversation that a person sees: a sub-agent's parent, or else the conversation itself. */
function rootOf(key: string): SQL {
  return sql`(SELECT coalesce(parent_key, key) FROM conversations WHERE key = ${key})`;
}

export function addQuestion(db: Database, question: typeof questions.$inferInsert): Statement {
  return db.insert(questions).values(question).onConflictDoNothing();
}

/** A call's own question, and any lasting consent to its tool in this conversation. */
export function selectQuestionsFor(db: Database, key: string, id: string, tool: string) {
  const isLasting = and(
    eq(questions.conversationKey, rootOf(key)),
    eq(questions.decision, "always"),
    eq(questions.tool, tool),
  );
  return db
    .select()
    .from(questions)
    .where(or(eq(questions.id, id), isLasting));
}

/** Questions that can still be decided, each with the sender who may decide it. */
export function selectOpenQuestions(db: Database, key: string) {
  return db
    .select({ ...getTableColumns(questions), askerId: turns.askerId })
    .from(questions)
    .crossJoin(turns)
    .where(
      and(
        eq(questions.conversationKey, key),
        isNull(questions.decision),
        gt(questions.expiresAt, Date.now()),
        eq(turns.id, questions.turnId),
        isRunning,
      ),
    );
}

/** Only the first decision counts. Returns the question if this was it. */
export function decide(db: Database, id: string, decision: Decision, answer?: string) {
  return db
    .update(questions)
    .set({ decision, answer })
    .where(and(eq(questions.id, id), isNull(questions.decision)))
    .returning();
}
