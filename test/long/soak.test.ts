import { expect, test } from "vitest";
import { soak } from "../soak/soak.ts";

test.each(["steer", "restart"])(
  "shuffled messages, stops, presses and crashes lose and repeat nothing, in %s mode",
  async (mode) => {
    const { counts, faults } = await soak({ seed: 1, users: 20, messages: 120, faultEvery: 45, mode });
    expect(faults).toEqual([]);
    expect(counts).toMatchObject({ messages: 120, "Worker kills": 1, "Inngest outages": 1 });
    expect(Math.min(counts.stops, counts.presses, counts.redelivered)).toBeGreaterThan(0);
  },
);

test("the checks fail without the inbox's unique key", async () => {
  const { faults } = await soak({
    seed: 1,
    users: 20,
    messages: 60,
    faultEvery: 1000,
    mode: "steer",
    without: "dedupe",
  });
  expect(faults.join()).toContain("answered twice");
});
