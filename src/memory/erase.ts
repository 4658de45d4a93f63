import type { CallRef } from "../events.ts";
import type { Services } from "../services.ts";
import { selectWorkspace } from "../store/conversations.ts";
import { atomically, type Database, type Statement } from "../store/database.ts";
import { isKind } from "../store/entries.ts";
import { deleteNotes, replaceNote } from "../store/notes.ts";
import { pagesOf } from "../store/pages.ts";
import {
  countErasure,
  rewriteEntry,
  rewriteQuestion,
  rewriteTrigger,
  rewriteWaiting,
  selectEntries,
  selectNotesHolding,
  selectQuestionsHolding,
  selectSuspectEntries,
  selectTriggersHolding,
  selectWaitingHolding,
  TRIGGER_TABLES,
  unlessErasedSince,
  wasErasedMeanwhile,
} from "../store/redaction.ts";
import type { Conversation } from "../store/schema/conversations.ts";
import { selectCallEntries } from "../store/transcript.ts";
import { eraseFromFiles } from "./erase-files.ts";
import { isOnlyMarks, type Redactor, redactEntry, redactorOf } from "./redaction.ts";

const PAGE = { count: 200, size: 2_000_000 };

interface Erasure extends Redactor {
  db: Database;
  workspaceId: string;
}

/**
 * Reads rows and commits what `plan` makes of them, starting over if another erasure came between.
 * Each commit counts as an erasure, so a summary or distillation that read the old rows is not stored.
 */
async function rewrite({ db, workspaceId }: Erasure, plan: () => Promise<Statement[]>): Promise<void> {
  for (;;) {
    const [workspace] = await selectWorkspace(db, workspaceId);
    const changes = await plan();
    if (!workspace || changes.length === 0) return;
    try {
      await atomically(db, [unlessErasedSince(db, workspace), countErasure(db, workspaceId), ...changes]);
      return;
    } catch (error) {
      if (!wasErasedMeanwhile(error)) throw error;
    }
  }
}

async function planTriggers({ db, workspaceId, words, redact }: Erasure): Promise<Statement[]> {
  const plans = TRIGGER_TABLES.map(async (table) =>
    (await selectTriggersHolding(db, table, workspaceId, words)).map(({ id, text }) =>
      rewriteTrigger(db, table, id, redact(text)),
    ),
  );
  return (await Promise.all(plans)).flat();
}

async function planNotesAndMessages({ db, workspaceId, words, redact }: Erasure): Promise<Statement[]> {
  const [notes, waiting, questions] = await atomically(db, [
    selectNotesHolding(db, workspaceId, words),
    selectWaitingHolding(db, workspaceId, words),
    selectQuestionsHolding(db, workspaceId, words),
  ]);
  return [
    ...notes.flatMap((note) => {
      const text = redact(note.text);
      if (text === note.text) return [];
      return isOnlyMarks(text) ? [deleteNotes(db, [note.id])] : replaceNote(db, note, { text });
    }),
    ...waiting.flatMap(({ id, body }) => (body ? [rewriteWaiting(db, id, { ...body, text: redact(body.text) })] : [])),
    ...questions.map(({ id, options, answer }) =>
      rewriteQuestion(db, id, { options: options?.map(redact), answer: answer ? redact(answer) : undefined }),
    ),
  ];
}

async function planEntries({ db, redact }: Erasure, ids: number[]): Promise<Statement[]> {
  return (await selectEntries(db, ids)).flatMap(({ id, body }) => {
    const redacted = redactEntry(body, redact);
    return JSON.stringify(redacted) === JSON.stringify(body) ? [] : [rewriteEntry(db, id, redacted)];
  });
}

/** Goes on until a look finds nothing new: a summary or a fork may have copied an entry before its turn came. */
async function eraseFromTranscripts(
  erasure: Erasure,
  exceptId: number | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { db, workspaceId, words } = erasure;
  for (let afterId = 0; ; ) {
    const suspects = await selectSuspectEntries(db, workspaceId, words, afterId);
    const last = suspects.at(-1);
    if (!last) return;
    for (const ids of pagesOf(
      suspects.filter(({ id }) => id !== exceptId),
      PAGE,
    )) {
      signal.throwIfAborted();
      await rewrite(erasure, () => planEntries(erasure, ids));
    }
    afterId = last.id;
  }
}

/**
 * Takes a fact out of all that a workspace's model requests are made from, and says whether it was there.
 * The order follows the way that text flows: from triggers into the inbox and on into transcripts,
 * and from notes into files.
 */
export async function eraseFact(
  services: Services,
  { key, workspaceId }: Conversation,
  wordings: string[],
  call: { ref: CallRef; signal: AbortSignal },
): Promise<boolean> {
  const { db } = services;
  const redactor = redactorOf(wordings);
  let found = false;
  const redact = (text: string): string => {
    const redacted = redactor.redact(text);
    found ||= redacted !== text;
    return redacted;
  };
  const erasure = { db, workspaceId, words: redactor.words, redact };
  const ownId = (await selectCallEntries(db, key, call.ref)).find(isKind("assistant"))?.id;

  await rewrite(erasure, () => planTriggers(erasure));
  await rewrite(erasure, () => planNotesAndMessages(erasure));
  await eraseFromFiles(services, workspaceId, redact, call.signal);
  await eraseFromTranscripts(erasure, ownId, call.signal);
  // Last, since a retry of this step reads its arguments from there.
  await rewrite(erasure, () => planEntries({ ...erasure, ...redactor }, ownId ? [ownId] : []));
  return found;
}
