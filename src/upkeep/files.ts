import type { Services } from "../services.ts";
import { selectExpired } from "../store/kept-blobs.ts";
import { purge } from "../workspace/blobs.ts";
import type { Chore } from "./chore.ts";

const BLOBS_PER_ROUND = 1000;
const ROUNDS_PER_RUN = 50;

/** Deletes versions that have been kept long enough, and uploads whose commit never came. */
const expiredBlobs: Chore = {
  name: "expired-blobs",
  async sweep(services) {
    const hasMore = await purgeRound(services);
    return hasMore ? ["backlog"] : [];
  },
  async perform(services) {
    for (let round = 0; round < ROUNDS_PER_RUN; round++) if (!(await purgeRound(services))) return;
  },
};

async function purgeRound(services: Services): Promise<boolean> {
  const blobs = (await selectExpired(services.db, BLOBS_PER_ROUND)).map(({ blob }) => blob);
  await purge(services, blobs);
  return blobs.length === BLOBS_PER_ROUND;
}

export const filesChores: Chore[] = [expiredBlobs];
