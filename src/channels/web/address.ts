import type { Route } from "../../events.ts";

export const OWNER_ID = "owner";

const DEFAULT_CONVERSATION = "main";

/** A person's `chatId` on the web: their id, less the prefix if the web is where they came from. */
export const webChatIdOf = (personId: string): string => personId.replace(/^web:/, "");

/** All of one person's conversations have keys that begin with this and a slash. */
export const webFolderOf = (chatId: string): string => `web-${chatId}`;

export const conversationOf = ({ destination }: Pick<Route, "destination">): string =>
  destination.threadId ?? DEFAULT_CONVERSATION;

/** `chatId` is the person and `threadId` their own name for the conversation, so names cannot collide. */
export function webSessionKey(route: Pick<Route, "destination">): string {
  return `${webFolderOf(route.destination.chatId)}/${conversationOf(route)}`;
}
