export class Refusal extends Error {}

export function refuse(message) {
  throw new Refusal(message);
}

export const asArray = (value) => (value == null ? [] : [value].flat());

const MAX_IMAGE_BASE64 = 5 * 1024 * 1024;

/** The rules that every provider has, on the neutral form that each protocol's `read` returns. */
export function checkConversation({ messages, tools }) {
  const dialogue = messages.filter(({ role }) => role !== "system");
  if (dialogue[0]?.role !== "user") refuse("the first message must be from the user");
  if (dialogue.at(-1).role === "assistant") refuse("the conversation must end with a user message");
  if (tools.some(({ schema }) => schema?.type !== "object")) refuse("a tool's schema must be of type object");
  const seen = new Set();
  let open = [];
  for (const message of dialogue) {
    if (!message.text.isWellFormed()) refuse("the request body is not valid JSON: no low surrogate in string");
    if (message.images.some((data) => data.length > MAX_IMAGE_BASE64)) refuse("image exceeds 5 MB maximum");
    if (message.role === "tool") {
      if (!open.includes(message.id)) refuse(`unexpected tool result ${message.id}`);
      open = open.filter((id) => id !== message.id);
      continue;
    }
    if (open.length > 0) refuse(`tool calls were found without results immediately after: ${open}`);
    for (const { id, name } of message.calls ?? []) {
      if (!id || seen.has(id)) refuse("tool call ids must be unique");
      if (!/^[\w-]{1,64}$/.test(name)) refuse("a tool call's name must match ^[a-zA-Z0-9_-]{1,64}$");
      seen.add(id);
      open.push(id);
    }
  }
  if (open.length > 0) refuse(`tool calls were found without results: ${open}`);
}
