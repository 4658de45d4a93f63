import { decodeText } from "../src/workspace/content/text.ts";

export interface Delivery {
  /** The sender's own id for it, by which a redelivery is known. */
  id?: string;
  /** What kind of event the sender says that it is. */
  event?: string;
  format: "json" | "txt";
  payload: string;
}

const ID_HEADERS = ["webhook-id", "x-github-delivery", "x-gitlab-event-uuid", "idempotency-key"];
const EVENT_HEADERS = ["x-github-event", "x-gitlab-event"];

function payloadOf(contentType: string, text: string): Pick<Delivery, "format" | "payload"> {
  // JSON stays as it came: parsing it would round its large numbers.
  if (/^\s*[{[]/.test(text)) return { format: "json", payload: text };
  if (!contentType.includes("x-www-form-urlencoded") || !text.includes("=")) return { format: "txt", payload: text };
  const fields = [...new URLSearchParams(text)];
  // GitHub's form encoding wraps its JSON in one field.
  if (fields.length === 1 && fields[0]?.[0] === "payload") return payloadOf("", fields[0][1]);
  return { format: "txt", payload: fields.map(([name, value]) => `${name}: ${value}`).join("\n") };
}

/** A JSON, form or text request to a user's webhook, as text for a model. */
export function transformHook(headers: Headers, body: Uint8Array): Delivery {
  const contentType = headers.get("content-type") ?? "";
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const text = decodeText(body, charset);
  const first = (names: string[]): string | undefined =>
    names.map((name) => headers.get(name)?.slice(0, 200)).find(Boolean);
  return { id: first(ID_HEADERS), event: first(EVENT_HEADERS), ...payloadOf(contentType, text) };
}
