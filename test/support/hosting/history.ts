import { postJson } from "../../../cli/api.ts";
import { call } from "../model/index.ts";
import { until } from "../wait.ts";

/** Characters that a careless dump would mangle. */
export const AWKWARD = "東京 'single' \"double\" \\ \u2028 🏔️";
export const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

/** Has the model make these calls in one turn in Telegram, approves them if asked, and returns their results as text. */
export async function useTools(hosting, text, ...calls) {
  let shown;
  hosting.model.script = ({ results, isSubAgent }) => {
    if (isSubAgent) return "The task is done.";
    if (results.length === 0) return { calls };
    shown = results.map((result) => result.text);
    return "Done.";
  };
  let seen = hosting.telegram.messages.length;
  await hosting.say(text);
  await until(async () => {
    const approve = hosting.telegram.messages[seen] && hosting.telegram.messages[seen++].buttons?.[0];
    if (approve) await hosting.say(approve.command);
    const [{ open }] = await hosting.sql(`SELECT (SELECT count(*) FROM turns WHERE status = 'running')
      + (SELECT count(*) FROM outbox WHERE status = 'unsent') AS open`);
    return shown && open === 0;
  }, "the turn to end");
  return shown;
}

/** Uses the product as people would, to leave data of many kinds. Returns what only they would know. */
export async function makeHistory(hosting) {
  const results = await useTools(
    hosting,
    `My locker is 4417. ${AWKWARD}`,
    call("write", { path: "plans/trip.md", content: AWKWARD }),
    call("write", { path: "SOUL.md", content: "You speak like a mountain guide." }),
    call("remember", { note: "Ada drinks rooibos" }),
    call("schedule", { action: "create", reminder: "Leap day!", cron: "0 9 29 2 *", timeZone: "America/Denver" }),
    call("webhook", { action: "create", instruction: "Summarise the delivery" }),
    call("delegate_task", { task: "Look around." }),
  );
  await hosting.api.request("/file?path=bytes.bin", { method: "PUT", body: EVERY_BYTE });
  await postJson(hosting.api, "/admin/invitations");
  const { token } = await postJson(hosting.api, "/tokens", { label: "laptop" });
  return {
    token,
    hookPath: /\/hooks\/[\w-]+/.exec(results.join() + hosting.telegram.messages.map(({ text }) => text))[0],
  };
}
