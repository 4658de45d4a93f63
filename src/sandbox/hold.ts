import { meter, type Spend } from "../ledger/meter.ts";
import type { Services } from "../services.ts";
import { lockSandbox, type SandboxLock, updateSandbox } from "../store/sandboxes.ts";
import type { SandboxRow } from "../store/schema/sandboxes.ts";
import { type Machine, type Provider, SandboxError } from "./provider.ts";

const QUEUE_MS = 60_000;
const QUEUE_POLL_MS = 1000;

export interface Tenancy {
  services: Services;
  provider: Provider;
  workspaceId: string;
  payer: Pick<Spend, "accountId" | "turnId">;
}

export interface Visit {
  /** The tool call's key. */
  key: string;
  /** The longest that it can last. */
  ms: number;
  signal: AbortSignal;
}

async function queueFor({ db }: Services, lock: SandboxLock, { ms, signal }: Visit): Promise<SandboxRow> {
  for (const deadline = Date.now() + QUEUE_MS; Date.now() < deadline; await scheduler.wait(QUEUE_POLL_MS)) {
    signal.throwIfAborted();
    const row = await lockSandbox(db, lock, ms);
    if (row) return row;
  }
  throw new SandboxError("Not run: the sandbox is busy with another conversation's command. Try again later.");
}

/** Has the workspace's machine awake, and to itself, while `work` runs. Then lets it rest, and charges for it. */
export function withMachine<Result>(
  { services, provider, workspaceId, payer }: Tenancy,
  visit: Visit,
  work: (machine: Machine) => Promise<Result>,
): Promise<Result> {
  const { db, log } = services;
  const { key, ms, signal } = visit;
  const lock = { workspaceId, provider: provider.name, holder: key };
  const costOf = (awakeMs: number) => ({ usd: (awakeMs / 3_600_000) * provider.usdPerHour, quantity: awakeMs / 1000 });
  const maxUsd = costOf(ms + provider.idleMs).usd;

  return meter(services, { ...payer, kind: "sandbox", maxUsd, timeoutMs: QUEUE_MS + ms, signal }, async (tab) => {
    tab.charge(costOf(0));
    const { machineId, paidUntil } = await queueFor(services, lock, visit);
    const wokenAt = Date.now();
    let machine: Machine | undefined;
    try {
      machine = await provider.open(machineId, ms, signal);
      if (machine.id !== machineId && (await updateSandbox(db, lock, { machineId: machine.id })).length === 0) {
        await provider.destroy(machine.id);
        throw new SandboxError("Not run: the workspace was deleted.");
      }
      return await work(machine);
    } finally {
      // If this fails, the machine still pauses, once `ms` are up.
      await machine?.rest().catch((error: unknown) => log.warn("sandbox.restless", { cause: log.describe(error) }));
      const asleepAt = machine ? Date.now() + provider.idleMs : paidUntil;
      tab.charge(costOf(Math.max(0, asleepAt - Math.max(wokenAt, paidUntil))));
      await updateSandbox(db, lock, { heldUntil: 0, paidUntil: asleepAt });
    }
  });
}
