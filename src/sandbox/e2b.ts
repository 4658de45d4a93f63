import type { Sandbox } from "e2b";
import type { Config } from "../config/index.ts";
import { MAX_PRINTED_BYTES, type Machine, type Provider, programFailure, SandboxError } from "./provider.ts";

const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** One E2B sandbox for each workspace. E2B itself pauses it when its time runs out, so no timer of ours can fail to. */
export function e2bProvider(config: Config): Provider | undefined {
  if (!config.E2B_API_KEY) return undefined;
  const account = { apiKey: config.E2B_API_KEY, apiUrl: config.E2B_API_URL, sandboxUrl: config.E2B_SANDBOX_URL };
  const idleMs = config.E2B_IDLE_SECONDS * 1000;

  async function withSdk<Result>(work: (sdk: typeof import("e2b")) => Promise<Result>): Promise<Result> {
    const sdk = await import("e2b");
    try {
      return await work(sdk);
    } catch (error) {
      if (error instanceof sdk.CommandExitError) throw programFailure(error.exitCode, error.stderr);
      if (error instanceof sdk.AuthenticationError) throw new SandboxError("E2B refused the key in E2B_API_KEY.");
      if (error instanceof sdk.RateLimitError) throw new SandboxError("E2B has no sandbox free now. Try again later.");
      if (error instanceof sdk.NotEnoughSpaceError) throw new SandboxError("The sandbox's disk is full.");
      throw error;
    }
  }

  const machineOf = (sandbox: Sandbox): Machine => ({
    id: sandbox.sandboxId,
    exec: (argv, signal) =>
      withSdk(async () => {
        // The SDK keeps all that is printed, and a user can make their own machine print anything.
        let printed = 0;
        const flooded = new AbortController();
        const count = (text: string): void => {
          printed += text.length;
          if (printed > MAX_PRINTED_BYTES) flooded.abort();
        };
        const options = { signal: AbortSignal.any([signal, flooded.signal]), onStdout: count, onStderr: count };
        return (await sandbox.commands.run(argv.map(quote).join(" "), options)).stdout;
      }),
    async upload(path, content, signal) {
      await withSdk(() => sandbox.files.write(path, content, { useOctetStream: true, signal }));
    },
    download: (path, signal) => sandbox.files.read(path, { format: "stream", signal }),
    rest: () => sandbox.setTimeout(idleMs),
  });

  return {
    name: "E2B",
    usdPerHour: config.E2B_USD_PER_HOUR,
    idleMs,
    open: (id, timeoutMs, signal) =>
      withSdk(async ({ Sandbox, SandboxNotFoundError }) => {
        const options = { ...account, timeoutMs, signal };
        try {
          if (id) return machineOf(await Sandbox.connect(id, options));
        } catch (error) {
          if (!(error instanceof SandboxNotFoundError)) throw error;
        }
        const created = await Sandbox.create(config.E2B_TEMPLATE, {
          ...options,
          lifecycle: { onTimeout: "pause" },
          network: { allowPublicTraffic: false },
          metadata: { app: "wasatch" },
        });
        return machineOf(created);
      }),
    async destroy(id) {
      await withSdk(({ Sandbox }) => Sandbox.kill(id, account));
    },
    async check(signal) {
      await withSdk(({ Sandbox }) => Sandbox.list({ ...account, limit: 1 }).nextItems({ signal }));
    },
  };
}
