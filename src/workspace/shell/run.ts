import { setTimeout as sleep } from "node:timers/promises";
import { Bash } from "just-bash/browser";
import { messageOf } from "../../log.ts";
import { ROOT, WorkspaceError } from "../paths.ts";
import type { FileChange, Workspace } from "../workspace.ts";
import { ShellFileSystem } from "./file-system.ts";
import { iconv } from "./iconv.ts";
import { EXECUTION_LIMITS } from "./limits.ts";
import { mendedCommands } from "./mends.ts";
import { changesOf, treeOf } from "./tree.ts";

/** Exit code and wording are all that tell a passed limit from a failed command. */
const LIMIT_EXIT_CODE = 126;
const LIMIT_MESSAGE = /limit|too many|too large|exceeded|maximum/i;

/** just-bash collects the two streams apart, so each statement of the script is wrapped in `{ …; } 2>&1`. */
function joinStreams(bash: Bash): void {
  const [wrapper] = bash.transform("{ :; } 2>&1").ast.statements;
  const [pipeline] = wrapper?.pipelines ?? [];
  const [group] = pipeline?.commands ?? [];
  if (!wrapper || !pipeline || group?.type !== "Group") throw new Error("just-bash parsed a group as something else.");
  let isOutermost = true;
  bash.registerTransformPlugin({
    name: "join-streams",
    transform({ ast }) {
      if (!isOutermost) return { ast };
      isOutermost = false;
      const statements = ast.statements.map((statement) =>
        // These must act on the script itself: its descriptors, and whether a failed `a && b` ends it.
        statement.deferredError || statement.operators.length > 0 || /^\s*(exec|!)\s/.test(statement.sourceText ?? "")
          ? statement
          : { ...wrapper, pipelines: [{ ...pipeline, commands: [{ ...group, body: [statement] }] }] },
      );
      return { ast: { ...ast, statements } };
    },
  });
}

export interface ShellResult {
  output: string;
  exitCode: number;
  /** Why the script did not reach its end. It then changes nothing. */
  stopped?: string;
  /** Why its output may mislead. */
  warning?: string;
  /** For the caller to commit. */
  changes: FileChange[];
}

/** Runs a script over a snapshot of the workspace, with no network and no secrets. */
export async function runShell(workspace: Workspace, script: string, deadline: AbortSignal): Promise<ShellResult> {
  const [files, directories] = await Promise.all([workspace.list(""), workspace.directories("")]);
  const root = treeOf({ files, directories });
  const fs = new ShellFileSystem(root, workspace);
  const signal = AbortSignal.any([deadline, fs.halt.signal]);
  const bash = new Bash({
    fs,
    cwd: ROOT,
    env: { HOME: ROOT, TMPDIR: "/tmp" },
    executionLimits: EXECUTION_LIMITS,
    customCommands: [iconv, ...mendedCommands((reason) => fs.stop(new WorkspaceError(reason)))],
    // It patches the globals that other conversations in this isolate are using.
    defenseInDepth: false,
    sleep: (ms) => sleep(ms, undefined, { signal }).catch(() => {}),
  });
  joinStreams(bash);
  let crash: string | undefined;
  const { stdout, stderr, exitCode } = await bash.exec(script, { signal, rawScript: true }).catch((error: unknown) => {
    crash = messageOf(error);
    return { stdout: "", stderr: "", exitCode: 1 };
  });
  const output = (stdout + stderr)
    .replace(/, increase executionLimits\.\w+/g, "")
    .replace(/command not available in browser environments.*/g, "command not found");
  const stop = (stopped: string): ShellResult => ({ output, exitCode, stopped, changes: [] });
  const fault: unknown = fs.halt.signal.reason;
  if (fault instanceof WorkspaceError) return stop(fault.message);
  if (fault) throw fault;
  if (crash) return stop(crash);
  if (deadline.aborted) return stop("It ran out of time.");
  if (exitCode === LIMIT_EXIT_CODE && LIMIT_MESSAGE.test(output.slice(-500)))
    return stop("It passed a limit of this shell.");
  const [[path, encoding] = []] = script.includes("iconv") ? [] : fs.otherEncodings;
  const warning = path && `${path} seems to be ${encoding}, which text commands misread. Pipe it from \`iconv FILE\`.`;
  return { output, exitCode, warning, changes: changesOf(root, { files, directories }) };
}
