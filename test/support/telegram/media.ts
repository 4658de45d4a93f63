const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A one-pixel PNG, padded to a size that tells it from others. */
export const png = (size = 100) => Buffer.concat([Buffer.from(PIXEL, "base64")], size);

export const ogg = (size = 30_000) => Buffer.concat([Buffer.from("OggS"), Buffer.alloc(size, "AUDIO")], size);
