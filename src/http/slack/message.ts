import type { InboundMessage } from "../../channels/channel.ts";
import { previousExchange, type Said } from "../../channels/slack/context.ts";
import { MENTION, withNames } from "../../channels/slack/mentions.ts";
import { fresh } from "../../commands/general/context.ts";
import { findCommand } from "../../commands/index.ts";
import { isInvitationToken } from "../../intake/invitations.ts";

const NO_WORDS = "[This message has no text.]";

/** What is known about a message besides its payload. */
export interface Surroundings {
  /** How the bot is mentioned. */
  mention: string;
  /** Of the people whom it mentions, by id. */
  names: Map<string, string>;
  /** Whether its thread is a conversation already. */
  hasJoined: boolean;
  /** In a DM, the thread that is busy, or else the newest other one. */
  previous?: { key: string; question: Said; answer: Said };
}

/** Slack's composer keeps a leading `/` for itself, so a command comes as `!new` or after a mention. */
export function commandIn(message: InboundMessage, mention: string | RegExp = MENTION): string | undefined {
  const command = message.message.replaceAll(mention, "").trim().replace(/^!/, "/");
  return !message.attachments && (findCommand(command) || isInvitationToken(command)) ? command : undefined;
}

export function wordsOf({ message }: InboundMessage, mention: string): string {
  return (message.startsWith(mention) ? message.slice(mention.length) : message).trim();
}

/** The message as the inbox or a command is to get it. */
export function inSurroundings(message: InboundMessage, around: Surroundings): InboundMessage {
  const { destination, attachments } = message;
  const isTopLevel = destination.messageId === destination.threadId;
  const previous = isTopLevel ? around.previous : undefined;
  const command = commandIn(message, around.mention);
  if (command) {
    // Its own thread is empty, so `!stop` or `!status` means the one before. `!new` asks for an empty one.
    const sessionKey = previous && findCommand(command)?.command !== fresh ? previous.key : message.sessionKey;
    return { ...message, message: command, sessionKey };
  }
  const before = previousExchange(previous?.question, previous?.answer);
  const words = withNames(wordsOf(message, around.mention), around.names);
  return {
    ...message,
    message: before.text + (words || (attachments ? "" : NO_WORDS)),
    outside: message.outside ?? before.outside,
    // Its run reads a thread that is new to us.
    attachments: attachments ?? (isTopLevel || around.hasJoined ? undefined : []),
  };
}
