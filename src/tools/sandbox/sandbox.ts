import { z } from "zod";
import { OVERHEAD_MS, runCommand, type Sandbox } from "../../sandbox/command.ts";
import { SandboxError } from "../../sandbox/provider.ts";
import { MAX_OUTPUT_BYTES, type Outcome } from "../../sandbox/runner.ts";
import { LEFT_BEHIND, type Notes } from "../../sandbox/sync.ts";
import { head } from "../../text.ts";
import { formatSize } from "../../workspace/limits.ts";
import { capTail, withNotices } from "../files/output.ts";
import { defineTool, ToolError } from "../tool.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 600;
const PATHS_SHOWN = 10;

function failureOf({ end, exitCode }: Outcome, seconds: number): string | undefined {
  return {
    exited: exitCode === 0 ? undefined : `Command exited with code ${exitCode}`,
    timeout: `Command timed out after ${seconds} seconds`,
    stopped: "Command was stopped",
    flood: `Command was stopped for printing over ${formatSize(MAX_OUTPUT_BYTES)}`,
    lost: "The sandbox lost track of the command, so its outcome is unknown. It was not run again.",
  }[end];
}

function report(outcome: Outcome, notes: Notes): string {
  const { output, outputBytes, outputPath } = outcome;
  const { text, cut } = capTail(output);
  const changes = [...notes].map(([what, paths]) => {
    const more = paths.length > PATHS_SHOWN ? ` and ${paths.length - PATHS_SHOWN} more` : "";
    return `${what}: ${paths.slice(0, PATHS_SHOWN).join(", ")}${more}`;
  });
  const rest = cut && `This is the end of ${formatSize(outputBytes)}. All of it is in ${outputPath} in the sandbox.`;
  return withNotices(text || "(no output)", rest, ...changes);
}

export const sandbox = defineTool({
  name: "sandbox",
  description: [
    "Run a bash command on a real Linux machine, with Python, Node, git, package installs and the internet.",
    "It starts in a copy of the workspace, so use relative paths. Files that it creates, changes or deletes there are saved back,",
    `except links and new files in ${LEFT_BEHIND.join(", ")}. Installed packages usually last until the next command.`,
    "It is slower than bash, so use it only for what bash cannot do.",
  ].join(" "),
  parameters: z.object({
    command: z
      .string()
      .min(1)
      .refine((command) => Buffer.byteLength(command) <= 100_000, "Over 100,000 bytes: write a script and run that")
      .refine(
        (command) => !command.includes("\0") && command.isWellFormed(),
        "Holds a character that bash cannot take",
      ),
    timeout: z.number().positive().max(MAX_SECONDS).optional().describe(`Seconds, by default ${DEFAULT_SECONDS}`),
  }),
  timeoutMs: MAX_SECONDS * 1000 + OVERHEAD_MS,
  status: ({ command }) => `Running ${head(command.trim().replace(/\s+/g, " "), 60)}`,
  async run({ command, timeout: seconds = DEFAULT_SECONDS }, machine: Sandbox, { key, signal }) {
    const outcome = await runCommand(machine, { text: command, seconds, key, signal }).catch((error: unknown) => {
      throw error instanceof SandboxError ? new ToolError(error.message) : error;
    });
    const failure = failureOf(outcome, seconds);
    const text = [report(outcome, outcome.notes), failure].filter(Boolean).join("\n\n");
    // The model wrote the command, so an address in its output does not count as one that it was shown.
    return { text, isError: failure !== undefined, outside: "relayed" };
  },
});
