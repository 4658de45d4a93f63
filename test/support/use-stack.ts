import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { startStack } from "./stack.ts";

/** One stack for a file's tests, with the fakes reset between them. Any request that a provider would refuse fails its test. */
export function useStack(settings, options) {
  let stack;
  let defaultScript;
  beforeAll(async () => {
    stack = await startStack(settings, options);
    defaultScript = stack.model.script;
  });
  afterEach(() => {
    Object.assign(stack.model, { script: defaultScript, requests: [] });
    stack.telegram.intercept = undefined;
    const faults = stack.logs.splice(0).filter((line) => /"(step|request|tool|chore)\.failed"|^[^{]/.test(line));
    const { faultsExpected } = stack;
    stack.faultsExpected = false;
    expect(faultsExpected ? [] : faults).toEqual([]);
    expect(stack.model.refusals.splice(0)).toEqual([]);
  });
  afterAll(() => stack?.stop());
  return new Proxy({}, { get: (_, key) => stack[key] });
}
