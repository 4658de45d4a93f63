export const PERSONA_FILES = ["SOUL.md", "IDENTITY.md"] as const;
export const USER_FILE = "USER.md";
export const MEMORY_FILE = "MEMORY.md";
export const NOTES_DIRECTORY = "memory";
export const SKILLS_DIRECTORY = "skills";
/** Where output that was too long to show is saved. */
export const OUTPUT_DIRECTORY = ".output";

/**
 * Whether a file tells the agent how to behave in every later conversation: a persona file, or
 * anything in the skills folder. The path is one that `resolvePath` returned.
 */
export function isPersonaOrSkill(path: string): boolean {
  return PERSONA_FILES.some((file) => file === path) || path.startsWith(`${SKILLS_DIRECTORY}/`);
}

/** The log of a day such as `2027-03-12`. */
export function logPath(day: string): string {
  return `${NOTES_DIRECTORY}/${day}.md`;
}

export function dayOfLog(path: string): string | undefined {
  return /^memory\/(\d{4}-\d\d-\d\d)\.md$/.exec(path)?.[1];
}
