import type { Route } from "../../events.ts";
import type { Services } from "../../services.ts";
import type { PreviewSurface } from "../channel.ts";
import { conversationOf } from "./address.ts";
import { publish } from "./live.ts";

const INTERVAL_MS = 80;
/** Each event holds the whole text, so a long answer is sent less often, at about this rate. */
const CHARS_PER_MS = 100;
const UNWATCHED_INTERVAL_MS = 1000;
/** So that a page which opens while nothing is being written is not left blank. */
const RENEW_AFTER_MS = 1000;

export function liveSurface(services: Services, route: Route, turn: number): PreviewSurface {
  const { chatId } = route.destination;
  const about = { conversation: conversationOf(route), turn, step: crypto.randomUUID() };
  let wasWatched = false;
  const surface: PreviewSurface = {
    intervalMs: INTERVAL_MS,
    renewAfterMs: RENEW_AFTER_MS,
    async show(content) {
      const event = "text" in content ? { type: "text" as const, ...content } : { type: "status" as const, ...content };
      const watchers = await publish(services, chatId, { ...event, ...about });
      wasWatched ||= watchers > 0;
      const paceMs = "text" in content ? content.text.length / CHARS_PER_MS : 0;
      surface.intervalMs = Math.max(paceMs, watchers > 0 ? INTERVAL_MS : UNWATCHED_INTERVAL_MS);
    },
    async clear() {
      if (wasWatched) await publish(services, chatId, { type: "clear", ...about });
    },
  };
  return surface;
}
