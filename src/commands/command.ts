import type { Channel, InboundMessage, Origin } from "../channels/channel.ts";
import type { Route } from "../events.ts";
import type { Services } from "../services.ts";
import type { Account, Role } from "../store/schema/accounts.ts";
import type { Button } from "../store/schema/outbox.ts";

export interface CommandContext {
  services: Services;
  message: InboundMessage;
  route: Route;
  origin: Origin;
  /** The person's role. In Slack that can be more than their team's. */
  role: Role;
  account: Account;
  /** Every command, for `/help`. */
  commands: Command[];
  /** What follows the command's name, trimmed. */
  argument: string;
}

/** Markdown, perhaps with buttons; or nothing, if the command has answered in some other way. */
export type Answer = string | { text: string; buttons?: Button[] } | undefined;

/** Written once for all channels, and answered without a model or an Inngest run. */
export interface Command {
  name: string;
  /** One line, for `/help` and the channels' menus. */
  description: string;
  /** Sent by buttons, and left out of `/help` and menus. */
  unlisted?: boolean;
  /** Works even for someone who was blocked or is no longer admitted. */
  alwaysAllowed?: boolean;
  /** It starts a run, so it counts as a message and is refused like one. Any other command works over a limit. */
  spends?: boolean;
  run(context: CommandContext): Promise<Answer>;
}

/** Spells the commands that a fixed text names as this channel's users type them. */
export function inDialect({ commandPrefix = "/" }: Channel, text: string): string {
  return text.replace(/(?<=^|[\s`])\/(?=[a-z]+\b)/g, () => commandPrefix);
}
