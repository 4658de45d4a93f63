import { crc32, deflateSync } from "node:zlib";

const MAX_PIXELS = 4096 * 2304;
const INFO_HEADER_END = 54;

function pngChunk(type: string, data: Uint8Array): Buffer {
  const chunk = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  chunk.writeUInt32BE(data.length);
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
  return chunk;
}

/** No provider takes BMP. Undefined for the rare kinds: compressed, 16-bit, or with colours in another order. */
export function bmpToPng(bytes: Uint8Array): Uint8Array | undefined {
  const bmp = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (bmp.length < INFO_HEADER_END + 4) return undefined;
  const [start, palette] = [bmp.readUInt32LE(10), 14 + bmp.readUInt32LE(14)];
  const [width, signedHeight, bits] = [bmp.readInt32LE(18), bmp.readInt32LE(22), bmp.readUInt16LE(28)];
  const height = Math.abs(signedHeight);
  const stride = Math.ceil((width * bits) / 32) * 4;
  const compression = bmp.readUInt32LE(30);
  const isPlain = compression === 0 || (compression === 3 && bmp.readUInt32LE(INFO_HEADER_END) === 0xff0000);
  const fits = width > 0 && height > 0 && width * height <= MAX_PIXELS && start + stride * height <= bmp.length;
  if (!isPlain || !fits || palette < INFO_HEADER_END || ![1, 4, 8, 24, 32].includes(bits)) return undefined;

  const rows = Buffer.alloc((width * 3 + 1) * height);
  for (let y = 0; y < height; y++) {
    const row = start + (signedHeight > 0 ? height - 1 - y : y) * stride;
    for (let x = 0; x < width; x++) {
      const at = row + ((x * bits) >> 3);
      const index = ((bmp[at] ?? 0) >> (8 - bits - ((x * bits) % 8))) & ((1 << bits) - 1);
      const blue = bits > 8 ? at : palette + index * 4;
      const red = y * (width * 3 + 1) + 1 + x * 3;
      for (let channel = 0; channel < 3; channel++) rows[red + channel] = bmp[blue + 2 - channel] ?? 0;
    }
  }
  const eightBitRgb = [8, 2, 0, 0, 0];
  const header = Buffer.concat([Buffer.alloc(8), Buffer.from(eightBitRgb)]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    pngChunk("IHDR", header),
    pngChunk("IDAT", deflateSync(rows)),
    pngChunk("IEND", Buffer.alloc(0)),
  ]);
}
