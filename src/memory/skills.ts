import { createHash } from "node:crypto";
import type { FileInfo } from "../store/schema/files.ts";
import { head } from "../text.ts";
import { BUILT_IN_SKILLS } from "./built-in-skills.ts";
import type { Layer } from "./overlay.ts";
import { SKILLS_DIRECTORY } from "./paths.ts";
import { readPromptFile } from "./prompt-files.ts";

export const MAX_SKILLS = 100;
const FRONTMATTER_BYTES = 8192;
const MAX_NAME_CHARS = 64;
const MAX_DESCRIPTION_CHARS = 1024;

export interface Skill {
  name: string;
  description: string;
  path: string;
}

/** Not a YAML parser: many skills have a bare colon in their description, which YAML refuses. */
function fieldOf(frontmatter: string, key: string): string {
  const [, value = ""] = new RegExp(`^${key}[ \\t]*:(.*(?:\\n(?:[ \\t].*)?$)*)`, "m").exec(frontmatter) ?? [];
  return value
    .replace(/^[ \t]*[|>][+-]?[ \t]*$/m, "")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^"(.*)"$/, (_, quoted: string) => quoted.replace(/\\(["\\])/g, "$1"))
    .replace(/^'(.*)'$/, (_, quoted: string) => quoted.replaceAll("''", "'"));
}

/** Nothing if the file lacks a name or a description. */
export function parseSkill(path: string, text: string): Skill | undefined {
  const [, frontmatter = ""] = /^\s*---[ \t]*\n(.*?)\n---/s.exec(text.replace(/\r\n?/g, "\n")) ?? [];
  const name = head(fieldOf(frontmatter, "name"), MAX_NAME_CHARS);
  const description = head(fieldOf(frontmatter, "description"), MAX_DESCRIPTION_CHARS);
  return name && description ? { name, description, path } : undefined;
}

/** The part of the prompt that lists a workspace's skills, and the built-in ones that they do not replace. */
export async function readSkillIndex(bucket: R2Bucket, files: FileInfo[]): Promise<string> {
  const own = await Promise.all(
    files.map(async (file) => parseSkill(file.path, await readPromptFile(bucket, file, FRONTMATTER_BYTES))),
  );
  const replaced = new Set(files.map(({ path }) => path.replace(/\/SKILL\.md$/, ".md")));
  const builtIn = [...BUILT_IN_SKILLS]
    .filter(([path]) => !replaced.has(path))
    .map(([path, text]) => parseSkill(path, text));
  const lines = [...own, ...builtIn]
    .filter((skill) => skill !== undefined)
    .sort((a, b) => a.name.localeCompare(b.name, "en"))
    .map(({ name, description, path }) => `- ${name} (${path}): ${description}`);
  return ["# Skills", "When a task matches one, read its file first.", ...lines].join("\n");
}

/** Writing to one stores a file that replaces it. Deleting one does nothing. */
export function builtInSkillFiles(updatedAt: number): Layer {
  return {
    directory: SKILLS_DIRECTORY,
    covers: (path) => BUILT_IN_SKILLS.has(path),
    async find(stored, only) {
      const replaced = new Set((await stored).map(({ path }) => path));
      return [...BUILT_IN_SKILLS]
        .filter(([path]) => !replaced.has(path) && path === (only ?? path))
        .map(([path, text]) => ({
          path,
          version: createHash("sha256").update(text).digest("hex").slice(0, 16),
          size: Buffer.byteLength(text),
          updatedAt,
          read: async () => text,
          change: async (content) => ({ content, along: [] }),
        }));
    },
  };
}
