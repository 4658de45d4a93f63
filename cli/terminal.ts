import { isCancel } from "@clack/prompts";

/** Whether a person is there to answer questions and to be shown private links. */
export function isAttended(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY && !process.env.CI);
}

/** Makes this the only handler of Ctrl-C, `kill` and a terminal that closes. */
export function onStopSignal(handler: () => void): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.removeAllListeners(signal).on(signal, handler);
}

/** The answer to a prompt. Ctrl-C at one ends the command. */
export async function answer<Value>(prompt: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const value = await prompt;
  if (isCancel(value)) throw new Error("Cancelled.");
  return value as Exclude<Value, symbol>;
}
