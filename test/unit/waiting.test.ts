import { expect, test, vi } from "vitest";
import { nextSliceMs } from "../../src/agent/waiting.ts";

test("the longest wait for a person takes at most six slices", () => {
  vi.useFakeTimers({ now: 0 });
  const question = { createdAt: 0, expiresAt: 1_500_000 };
  let slices = 0;
  for (; Date.now() < question.expiresAt; slices++) vi.advanceTimersByTime(nextSliceMs(question));
  expect([Date.now(), slices <= 6]).toEqual([question.expiresAt, true]);
  vi.useRealTimers();
});
