import { and, eq, lte, or } from "drizzle-orm";
import { type Database, writeThenRead } from "./database.ts";
import { type SandboxRow, sandboxCommands, sandboxes } from "./schema/sandboxes.ts";

/** Longer than any turn is retried for. */
export const COMMAND_MEMORY_MS = 7 * 86_400_000;

export type SandboxLock = Pick<SandboxRow, "workspaceId" | "provider" | "holder">;

export function selectSandboxes(db: Database, workspaceId: string) {
  return db.select().from(sandboxes).where(eq(sandboxes.workspaceId, workspaceId));
}

/** Takes the lock unless another call has it. A retry of the holder takes it again. */
export async function lockSandbox(db: Database, lock: SandboxLock, forMs: number): Promise<SandboxRow | undefined> {
  const held = { holder: lock.holder, heldUntil: Date.now() + forMs };
  const [row] = await db
    .insert(sandboxes)
    .values({ ...lock, ...held })
    .onConflictDoUpdate({
      target: [sandboxes.workspaceId, sandboxes.provider],
      set: held,
      setWhere: or(eq(sandboxes.holder, lock.holder), lte(sandboxes.heldUntil, Date.now())),
    })
    .returning();
  return row;
}

/** Returns no row if the lock has passed on, or the workspace is gone. */
export function updateSandbox(db: Database, { workspaceId, provider, holder }: SandboxLock, to: Partial<SandboxRow>) {
  return db
    .update(sandboxes)
    .set(to)
    .where(and(eq(sandboxes.workspaceId, workspaceId), eq(sandboxes.provider, provider), eq(sandboxes.holder, holder)))
    .returning({ holder: sandboxes.holder });
}

/** Ties a command to the first disk that asks, and says whether this is that disk. */
export async function claimCommand(
  db: Database,
  workspaceId: string,
  callKey: string,
  diskId: string,
): Promise<boolean> {
  const inWorkspace = eq(sandboxCommands.workspaceId, workspaceId);
  const [[claim]] = await writeThenRead(
    db,
    [
      db.insert(sandboxCommands).values({ workspaceId, callKey, diskId }).onConflictDoNothing(),
      db
        .delete(sandboxCommands)
        .where(and(inWorkspace, lte(sandboxCommands.createdAt, Date.now() - COMMAND_MEMORY_MS))),
    ],
    [
      db
        .select()
        .from(sandboxCommands)
        .where(and(inWorkspace, eq(sandboxCommands.callKey, callKey))),
    ],
  );
  return claim?.diskId === diskId;
}
