import * as fc from "fast-check";
import { expect, test } from "vitest";
import { seal, UnsealError, unseal } from "../../src/sealing.ts";

const [key, otherKey] = [1, 2].map((byte) => Buffer.alloc(32, byte).toString("base64"));

test("any text comes back, and never seals the same way twice", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme" }), (secret) => {
      expect(unseal(key, "row", seal(key, "row", secret))).toBe(secret);
      expect(seal(key, "row", secret)).not.toBe(seal(key, "row", secret));
    }),
  );
});

test("another key, no key, another context or a changed value does not open", () => {
  const sealed = seal(key, "row", "xoxb-secret");
  expect(() => unseal(otherKey, "row", sealed)).toThrow(UnsealError);
  expect(() => unseal(undefined, "row", sealed)).toThrow(UnsealError);
  expect(() => unseal(key, "other row", sealed)).toThrow(UnsealError);
  expect(() => unseal(key, "row", sealed.slice(0, -2))).toThrow(UnsealError);
  expect(() => unseal(key, "row", "")).toThrow(UnsealError);
});
