import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Polls until `probe` gives something truthy, and returns it. */
export async function until(probe, what = probe.toString(), timeoutMs = 45_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(20);
  }
}

/** Holds a fake's answer back until the test opens it: `await gate.wait()` there, `await gate.reached` here. */
export function createGate() {
  const reached = Promise.withResolvers();
  const opened = Promise.withResolvers();
  return {
    reached: reached.promise,
    open: opened.resolve,
    wait() {
      reached.resolve();
      return opened.promise;
    },
  };
}
