import { createHmac, timingSafeEqual } from "node:crypto";

const TOLERANCE_SECONDS = 300;

function equal(given: string, expected: string): boolean {
  return Buffer.byteLength(given) === expected.length && timingSafeEqual(Buffer.from(given), Buffer.from(expected));
}

/** Accepts GitHub's `X-Hub-Signature-256`, or Standard Webhooks' three headers. */
export function isSigned(headers: Headers, body: Uint8Array, secret: string): boolean {
  const github = headers.get("x-hub-signature-256");
  if (github) return equal(github, `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);

  const timestamp = headers.get("webhook-timestamp");
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS)) return false;
  const expected = createHmac("sha256", Buffer.from(secret.replace(/^whsec_/, ""), "base64"))
    .update(`${headers.get("webhook-id")}.${timestamp}.`)
    .update(body)
    .digest("base64");
  return (headers.get("webhook-signature") ?? "").split(" ").some((signature) => equal(signature, `v1,${expected}`));
}
