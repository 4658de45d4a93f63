import { MEMORY_FILE } from "../memory/paths.ts";
import { readPromptFile } from "../memory/prompt-files.ts";
import { atomically } from "../store/database.ts";
import { selectFiles } from "../store/files.ts";
import { selectFreshNotes } from "../store/notes.ts";
import { cutMiddle } from "../text.ts";
import type { Command } from "./command.ts";

const SHOWN_CHARS = 12_000;
const SHOWN_NOTES = 20;
const NOTE_CHARS = 400;

const memory: Command = {
  name: "memory",
  description: "Show what I remember",
  async run({ services: { db, bucket }, origin: { workspaceId } }) {
    const [[file], newest] = await atomically(db, [
      selectFiles(db, workspaceId, [MEMORY_FILE]),
      selectFreshNotes(db, workspaceId, "newest", SHOWN_NOTES + 1),
    ]);
    const lasting = file && cutMiddle(await readPromptFile(bucket, file), SHOWN_CHARS / 2);
    const notes = newest
      .slice(0, SHOWN_NOTES)
      .reverse()
      .map(({ day, text }) => `- ${day}: ${cutMiddle(text, NOTE_CHARS / 2).replace(/\s+/g, " ")}`);
    if (!lasting && notes.length === 0) return "I remember nothing yet. Tell me what to remember, and I will.";
    const heading = newest.length > SHOWN_NOTES ? `The newest ${SHOWN_NOTES} notes` : "New notes";
    return [
      lasting && `**Memory**\n\n${lasting}`,
      notes.length > 0 && `**${heading}**\n\n${notes.join("\n")}`,
      "Tell me to correct or forget any of this.",
    ]
      .filter(Boolean)
      .join("\n\n");
  },
};

export const memoryCommands: Command[] = [memory];
