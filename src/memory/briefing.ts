import type { BatchResponse } from "drizzle-orm/batch";
import type { Services } from "../services.ts";
import { workspaceIdOf } from "../store/conversations.ts";
import type { Database } from "../store/database.ts";
import { selectFiles } from "../store/files.ts";
import { selectFreshNotes } from "../store/notes.ts";
import type { Note } from "../store/schema/notes.ts";
import type { WorkspaceRow } from "../store/schema/workspaces.ts";
import { selectSkillFiles } from "../store/skills.ts";
import { localTime } from "../text.ts";
import { fitNotes, fitSections } from "./budget.ts";
import { logPath, MEMORY_FILE, PERSONA_FILES, USER_FILE } from "./paths.ts";
import { readPromptFile } from "./prompt-files.ts";
import { MAX_SKILLS, readSkillIndex } from "./skills.ts";

const DAY_MS = 24 * 60 * 60_000;
const MAX_NOTES = 100;
/** Notes have a share of their own, so that neither they nor the files can crowd the other out. */
const NOTES_SHARE = 0.25;

/** What a workspace knows, as the model is told it. */
export interface Briefing {
  /** The opening of the system prompt. It must not change from call to call unless a file did. */
  sections: string[];
  /** Notes that no section holds yet, oldest first. They travel with user messages. */
  notes: Note[];
}

function logsAround(offsets: number[], timeZone: string | null): string[] {
  return offsets.map((days) => logPath(localTime(Date.now() + days * DAY_MS, timeZone).slice(0, 10)));
}

/** These run in the batch that opens a step, so a briefing costs no round trip of its own. */
export function briefingQueries(db: Database, sessionKey: string) {
  const workspaceId = workspaceIdOf(sessionKey);
  // The time zone arrives in the same batch, so this asks for yesterday and today in any zone.
  const logs = logsAround([-2, -1, 0, 1], null);
  return [
    selectFreshNotes(db, workspaceId, "newest", MAX_NOTES),
    selectFiles(db, workspaceId, [...PERSONA_FILES, USER_FILE, MEMORY_FILE, ...logs]),
    selectSkillFiles(db, workspaceId, MAX_SKILLS),
  ] as const;
}

export type BriefingRows = BatchResponse<ReturnType<typeof briefingQueries>>;

/** Takes one byte for each of the request's `contextTokens`, which is about a quarter of them. */
export async function readBriefing(
  { services: { config, bucket }, workspace }: { services: Services; workspace: WorkspaceRow },
  [notes, files, skillFiles]: BriefingRows,
  contextTokens = config.CONTEXT_BUDGET_TOKENS,
): Promise<Briefing> {
  const sectionOf = async (path: string): Promise<string> => {
    const file = files.find((each) => each.path === path);
    const text = file && (await readPromptFile(bucket, file));
    return text ? `<file path="${path}">\n${text}\n</file>` : "";
  };
  const [persona, memory, skills] = await Promise.all([
    Promise.all(PERSONA_FILES.map(sectionOf)),
    Promise.all([USER_FILE, MEMORY_FILE, ...logsAround([-1, 0], workspace.timeZone)].map(sectionOf)),
    readSkillIndex(bucket, skillFiles),
  ]);
  const defaultPersona = `You are ${config.AGENT_NAME}${config.AGENT_PERSONA ? `.\n\n${config.AGENT_PERSONA}` : ", a capable and candid personal assistant."}`;
  const sections = [...(persona.some(Boolean) ? persona : [defaultPersona]), ...memory, skills].filter(Boolean);
  return {
    sections: fitSections(sections, contextTokens * (1 - NOTES_SHARE)),
    notes: fitNotes(notes, contextTokens * NOTES_SHARE)
      .reverse()
      .sort((a, b) => a.createdAt - b.createdAt),
  };
}
