import { clearScreenDown, createInterface, cursorTo, type Interface, type Key, moveCursor } from "node:readline";
import { styleText } from "node:util";
import { head, tail } from "../../src/text.ts";

const PROMPT = "you> ";

/** A model's text must not be able to drive the terminal. */
const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, "");

export interface Screen {
  lines: Interface;
  /** A person is typing, and sees output as it comes. */
  isInteractive: boolean;
  /** Adds whole lines for good. */
  print(text: string): void;
  /** Adds a line that is no part of the dialogue, and so stays out of a pipe. */
  remark(text: string): void;
  /** Shows one line that the next call replaces. */
  hint(text: string): void;
}

/** Output appears above the line being typed, so a person can write while the agent does. */
export function openScreen(): Screen {
  const { stdin: input, stdout: output } = process;
  const isInteractive = !!input.isTTY && !!output.isTTY;
  const lines = createInterface({ input, output, prompt: PROMPT, terminal: isInteractive });
  let isOpen = isInteractive;
  lines.on("close", () => {
    if (isOpen) output.write("\n");
    isOpen = false;
  });

  function hint(text: string): void {
    if (!isOpen) return;
    // What has scrolled off the screen could not be replaced.
    const shown = tail(printable(text), (output.columns * output.rows) / 3);
    lines.setPrompt(shown ? `${shown}\n${PROMPT}` : PROMPT);
    lines.prompt(true);
  }
  // Before readline makes the line permanent, and the hint with it.
  input.prependListener("keypress", (_typed, key?: Key) => key?.name === "return" && hint(""));

  function add(text: string): void {
    if (!isOpen) return void output.write(`${text}\n`);
    const { rows } = lines.getCursorPos();
    moveCursor(output, 0, -rows);
    cursorTo(output, 0);
    clearScreenDown(output);
    // To redraw, readline goes up as many rows as it last drew.
    output.write(`${text}\n${"\n".repeat(rows)}`);
    lines.prompt(true);
  }

  return {
    lines,
    isInteractive,
    print: (text) => add(printable(text)),
    remark(text) {
      if (isInteractive) add(styleText("dim", head(printable(text), output.columns - 1)));
      else console.error(printable(text));
    },
    hint,
  };
}
