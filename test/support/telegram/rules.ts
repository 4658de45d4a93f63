import { parseTelegramHtml } from "./html.ts";

export class TelegramRefusal extends Error {
  constructor(code, description, parameters) {
    super(description);
    this.body = { ok: false, error_code: code, description, parameters };
  }
}

export function refuseIf(condition, description) {
  if (condition) throw new TelegramRefusal(400, `Bad Request: ${description}`);
}

export function visibleText({ text = "", parse_mode }, { mayBeEmpty = false, limit = 4096 } = {}) {
  let shown = text;
  try {
    if (parse_mode === "HTML") shown = parseTelegramHtml(text);
  } catch (error) {
    refuseIf(true, `can't parse entities: ${error.message}`);
  }
  refuseIf(!shown.isWellFormed(), "text must be encoded in UTF-8");
  refuseIf(!mayBeEmpty && !shown.trim(), "message text is empty");
  refuseIf(shown.length > limit, "message is too long");
  return shown;
}

export function buttonsOf({ reply_markup }) {
  const buttons = reply_markup?.inline_keyboard.flat() ?? [];
  for (const { text, callback_data = "" } of buttons)
    refuseIf(!text || !callback_data || Buffer.byteLength(callback_data) > 64, "BUTTON_DATA_INVALID");
  return buttons.map(({ text, callback_data }) => ({ label: text, command: callback_data }));
}

/** A call's parameters, with each upload as `{ name, bytes }` in the place that refers to it. */
export async function readParams(request) {
  if (!request.header("Content-Type")?.startsWith("multipart/")) return request.json().catch(() => ({}));
  const form = await request.formData();
  const params = {};
  for (const [field, value] of form) {
    if (typeof value !== "string") continue;
    const file = value.startsWith("attach://") && form.get(value.slice("attach://".length));
    params[field] = file ? { name: file.name, bytes: Buffer.from(await file.arrayBuffer()) } : value;
  }
  return params;
}
