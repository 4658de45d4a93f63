import type { Api, Model } from "@earendil-works/pi-ai";

/** US dollars for one token. */
export interface Price {
  input: number;
  output: number;
}

/** The dearest that a request of this size can be: nothing read from the cache, and all of it written there. */
export function dearestPrice({ cost }: Pick<Model<Api>, "cost">, inputTokens: number): Price {
  const rates = [cost, ...(cost.tiers ?? []).filter((tier) => inputTokens > tier.inputTokensAbove)];
  return {
    input: Math.max(...rates.flatMap((rate) => [rate.input, rate.cacheWrite])) / 1e6,
    output: Math.max(...rates.map((rate) => rate.output)) / 1e6,
  };
}
