import { channelFor } from "../channels/index.ts";
import { type CommandContext, inDialect } from "./command.ts";

/** A command as it is typed on this channel. */
export function typed({ services, route }: CommandContext, command: string): string {
  return inDialect(channelFor(services, route.channel), `/${command}`);
}
