import type { MessageData, Route } from "../../events.ts";
import type { Origin } from "../channel.ts";

/** Stands for the team of `SLACK_BOT_TOKEN` in an operator's event that names none. */
export const UNNAMED_TEAM = "default";

export function teamOf({ destination }: Pick<Route, "destination">): string {
  return destination.teamId ?? UNNAMED_TEAM;
}

export function slackSessionKey({ destination }: Pick<Route, "destination">): string {
  return ["slack", teamOf({ destination }), destination.chatId, destination.threadId].filter(Boolean).join("-");
}

export function slackAccountId(teamId: string): string {
  return `slack:${teamId}`;
}

export function slackPersonId(teamId: string, userId: string): string {
  return `slack:${teamId}:${userId}`;
}

export function slackOrigin(teamId: string, { sender, destination, channelMeta }: MessageData): Origin {
  const shared = channelMeta.channelType !== "im" && !destination.chatId.startsWith("D");
  const personId = slackPersonId(teamId, sender.id);
  return {
    accountId: slackAccountId(teamId),
    personId,
    workspaceId: shared ? `slack:${teamId}:${destination.chatId}` : personId,
    shared,
  };
}
