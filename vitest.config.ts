import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/unit/**/*.test.ts"],
          testTimeout: 60_000,
          setupFiles: "test/support/seed.ts",
        },
      },
      {
        test: {
          name: "e2e",
          include: ["test/e2e/**/*.test.ts"],
          globalSetup: "test/support/build.ts",
          testTimeout: 120_000,
          hookTimeout: 120_000,
          // Each file starts a Worker of its own, so loading wrangler anew for each would only cost time.
          isolate: false,
        },
      },
      {
        test: {
          name: "long",
          include: ["test/long/*.test.ts"],
          globalSetup: "test/support/build.ts",
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
    // End-to-end files spend most of their time waiting, so more of them run than there are cores.
    maxWorkers: 4,
  },
});
