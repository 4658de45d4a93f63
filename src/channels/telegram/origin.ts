import type { Config } from "../../config/index.ts";
import type { MessageData } from "../../events.ts";
import type { Origin } from "../channel.ts";
import { isGroup } from "./api.ts";

/** `homeChatId` is the id that a group had when its workspace was made. */
export function originOf(config: Config, message: MessageData, homeChatId = message.destination.chatId): Origin {
  const isListed = [message.destination.chatId, homeChatId].some((id) => config.TELEGRAM_ALLOWED_CHATS.includes(id));
  return {
    accountId: `telegram:${message.sender.id}`,
    personId: `telegram:${message.sender.id}`,
    workspaceId: `telegram:${homeChatId}`,
    shared: isGroup(message),
    listedAs: isListed ? "member" : undefined,
  };
}
