import type { StoredImage } from "../../store/entries.ts";
import { type Block, type RefusalMark, tokensOf, totalTokens } from "./blocks.ts";
import { fit, prune, textOnly, withoutImages } from "./cuts.ts";
import { type Limits, scaleOf } from "./tokens.ts";

/** A cut goes this far below its limit, so that the next one is a long way off. */
const CUT_TO = 0.6;
const MIN_ROOM_TOKENS = 500;
/** Anthropic's limit is 5 MB of base64. */
export const MAX_IMAGE_BYTES = 3_750_000;
/** Under the smallest request limit among the providers (20 MB), once in base64. */
const MAX_TOTAL_IMAGE_BYTES = 12_000_000;
const MAX_IMAGES = 20;

export interface Shape {
  blocks: Block[];
  /** The whole request's size, by our estimate. */
  tokens: number;
  scale: number;
  /** The soft limit on `blocks` as it now stands, after reported usage and refusals. */
  room: number;
}

export function imagesOf(block: Block): StoredImage[] {
  return block.type === "input" ? block.images : block.results.flatMap((result) => result.images ?? []);
}

/** Past the limits, keeps the newest images that fill half of them. */
function limitImages(blocks: Block[]): Block[] {
  const fits = (images: StoredImage[], share: number): boolean =>
    images.length <= MAX_IMAGES * share &&
    images.reduce((sum, { size }) => sum + (size > MAX_IMAGE_BYTES ? 0 : size), 0) <= MAX_TOTAL_IMAGE_BYTES * share;
  if (fits(blocks.flatMap(imagesOf), 1)) return blocks;
  const seen: StoredImage[] = [];
  return blocks
    .toReversed()
    .map((block) => {
      const share = seen.length === 0 ? 1 : 0.5;
      return withoutImages(block, (image) => {
        seen.push(image);
        return fits(seen, share);
      });
    })
    .reverse();
}

/**
 * Decides what a request holds. It replays the history and cuts wherever a request would have been too
 * large. Later entries cannot change an earlier cut, so between cuts each request extends the one before
 * it and the provider's cache keeps hitting, with no state stored.
 */
export function shapeContext(
  history: (Block | RefusalMark)[],
  model: string,
  limits: Limits,
  fixedTokens: number,
): Shape {
  let blocks: Block[] = [];
  let size = 0;
  let scale = 1;
  let ceiling = Number.POSITIVE_INFINITY;
  let prunedSize = 0;
  const roomUnder = (limit: number): number =>
    Math.max(MIN_ROOM_TOKENS, Math.floor(Math.min(limit / scale, ceiling) - fixedTokens));
  const replace = (next: Block[]): void => {
    blocks = next;
    size = totalTokens(next);
  };
  const cutIfNeeded = (): void => {
    const [soft, hard] = [roomUnder(limits.soft), roomUnder(limits.hard)];
    // Dialogue alone can pass the soft limit. Pruning then waits until there is enough to gain.
    if (size > hard || size > Math.max(soft, prunedSize + soft * (1 - CUT_TO))) {
      replace(prune(blocks, soft * CUT_TO));
      if (size > hard) replace(fit(blocks, Math.floor(hard * CUT_TO), hard));
      prunedSize = size;
    }
  };

  for (const item of history) {
    if (item.type === "refusal") {
      if (item.body.model !== model) continue;
      if (item.body.estimatedTokens) ceiling = Math.min(ceiling, item.body.estimatedTokens * CUT_TO);
      else replace(blocks.map(textOnly));
      continue;
    }
    if (item.type === "exchange") {
      cutIfNeeded();
      scale = scaleOf(item.response);
    }
    blocks.push(item);
    size += tokensOf(item);
    if (imagesOf(item).length > 0) replace(limitImages(blocks));
  }
  cutIfNeeded();
  return { blocks, tokens: fixedTokens + size, scale, room: roomUnder(limits.soft) };
}
