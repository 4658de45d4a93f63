import { z } from "zod";
import { head } from "../../text.ts";
import { WorkspaceError } from "../../workspace/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool } from "../tool.ts";
import { capTail, withNotices } from "./output.ts";
import { saveOutput } from "./saved-output.ts";

const MAX_SECONDS = 60;
const NOT_FOUND = /: command not found/;
const ELSEWHERE = "For large files use read or grep; for heavy work or other programs, sandbox if you have it.";

/** The message of a refusal, which the model needs beside the command's output. */
function refusalOf(error: unknown): string {
  if (error instanceof WorkspaceError) return `No file was changed. ${error.message}`;
  throw error;
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a bash command in the workspace: pipes, loops, sed, awk, jq, sort, mv, cp, rm and the like. " +
    "It has no network, Python or git, and reads files of up to 1 MB. Only files in the workspace outlast the call.",
  parameters: z.object({
    command: z.string().min(1),
    timeout: z.number().positive().optional().describe(`Seconds, at most ${MAX_SECONDS}`),
  }),
  once: true,
  // Leaves time to save what a command changed in its last second.
  timeoutMs: (MAX_SECONDS + 30) * 1000,
  status: ({ command }) => `Running ${head(command, 60)}`,
  async run({ command, timeout = MAX_SECONDS }, workspace: Workspace, call) {
    const { runShell } = await import("../../workspace/shell/run.ts");
    const deadline = AbortSignal.timeout(Math.ceil(Math.min(timeout, MAX_SECONDS) * 1000));
    const { output, exitCode, stopped, warning, changes } = await runShell(
      workspace,
      command,
      AbortSignal.any([call.signal, deadline]),
    );
    call.signal.throwIfAborted();
    const refusal = await workspace.commit(changes).then(() => undefined, refusalOf);
    const { text, cut } = capTail(output);
    return {
      isError: exitCode !== 0 || Boolean(stopped ?? refusal),
      text: withNotices(
        text || "(no output)",
        cut && `${cut}. ${await saveOutput(workspace, call.key, output)}`,
        stopped
          ? `The command was stopped, and no file was changed. ${stopped}`
          : exitCode !== 0 && `Exit code ${exitCode}.`,
        warning,
        refusal,
        (Boolean(stopped) || NOT_FOUND.test(text)) && ELSEWHERE,
      ),
    };
  },
});
