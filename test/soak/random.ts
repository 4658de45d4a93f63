/** A seeded source of choices. */
export function createRandom(seed) {
  let state = (seed * 2_654_435_761) % 2_147_483_647 || 1;
  const next = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  return { next, chance: (share) => next() < share, below: (limit) => Math.floor(next() * limit) };
}
