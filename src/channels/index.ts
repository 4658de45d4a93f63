import type { Services } from "../services.ts";
import type { Channel, ChannelFactory } from "./channel.ts";
import { slack } from "./slack/index.ts";
import { telegram } from "./telegram/index.ts";
import { web } from "./web/index.ts";

const CHANNELS = new Map<string, ChannelFactory>(Object.entries({ telegram, slack, web }));

export class ChannelOffError extends Error {
  override name = "ChannelOffError";
}

export function findChannel(services: Services, name: string): Channel | undefined {
  return CHANNELS.get(name)?.(services);
}

export function channelFor(services: Services, name: string): Channel {
  const channel = findChannel(services, name);
  if (!channel) throw new ChannelOffError(`The channel "${name}" is unknown, or its settings are missing`);
  return channel;
}
