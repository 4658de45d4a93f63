import { z } from "zod";
import type { InboundMessage } from "../src/channels/channel.ts";
import { contentOf, contentSchema } from "../src/channels/slack/content.ts";
import { slackSessionKey } from "../src/channels/slack/ids.ts";

/** The events to subscribe to. */
export const SLACK_EVENT_TYPES = [
  "agent_session_stopped",
  "app_mention",
  "app_uninstalled",
  "message.channels",
  "message.groups",
  "message.im",
  "message.mpim",
  "tokens_revoked",
] as const;

/** Every other subtype is a bot's post, a change to an earlier message, or Slack's own notice. */
const SPOKEN_SUBTYPES = ["file_share", "me_message", "thread_broadcast"] as const;
const SLACKBOT = "USLACKBOT";

/** The message under which a button was pressed. */
export interface Pressed {
  ts: string;
  text: string;
  /** The text object of each section. */
  sections: { text: string }[];
}

/** Something that a person said or pressed, which may or may not be meant for us. */
export interface Heard {
  type: "heard";
  teamId: string;
  /** The sender's name is not in the payload, and mentions are still `<@U123>`. */
  message: InboundMessage;
  /** The sender's own team, if the payload says. */
  homeTeamId?: string;
  /** A direct message, an `app_mention` or a press. */
  isAddressed: boolean;
  /** Who wrote the first message of its thread. */
  threadStarter?: string;
  /** When Slack's own stop button was pressed. */
  stoppedAt?: number;
  pressed?: Pressed;
}

export type SlackDelivery =
  Heard | { type: "challenge"; challenge: string } | { type: "removed"; teamId: string; before: number };

const id = z.string().regex(/^[\w.-]{1,60}$/);

const owner = z.object({
  team_id: id.nullish(),
  enterprise_id: id.nullish(),
  is_enterprise_install: z.union([z.boolean(), z.stringbool()]).nullish(),
});

const spokenSchema = contentSchema.extend({
  type: z.enum(["message", "app_mention"]),
  subtype: z.enum(SPOKEN_SUBTYPES).nullish(),
  bot_id: z.null().optional(),
  user: id.refine((user) => user !== SLACKBOT),
  user_team: id.nullish(),
  team: id.nullish(),
  channel: id,
  channel_type: z.string().optional(),
  ts: id,
  thread_ts: id.nullish(),
  parent_user_id: id.nullish(),
});

const callbackSchema = owner.extend({
  type: z.literal("event_callback"),
  event_id: z.string().optional(),
  event_time: z.number().optional(),
  authorizations: z.array(owner).optional(),
  event: z.discriminatedUnion("type", [
    spokenSchema,
    z.object({ type: z.literal("agent_session_stopped"), user: id, channel: id, thread_ts: id, event_ts: id }),
    z.object({ type: z.literal("app_uninstalled") }),
    z.object({ type: z.literal("tokens_revoked"), tokens: z.object({ bot: z.array(z.string()).min(1) }) }),
  ]),
});

const pressSchema = z.object({
  type: z.literal("block_actions"),
  team: z.object({ id }).nullish(),
  enterprise: z.object({ id }).nullish(),
  is_enterprise_install: owner.shape.is_enterprise_install,
  user: z.object({ id, team_id: id.optional() }),
  channel: z.object({ id }),
  message: z.object({
    ts: id,
    thread_ts: id.optional(),
    text: z.string().catch(""),
    blocks: z.array(z.object({ text: z.looseObject({ text: z.string() }).optional() })).catch([]),
  }),
  actions: z.tuple([z.object({ value: z.string().min(1), action_ts: id })], z.unknown()),
});

const slashSchema = owner.extend({
  type: z.undefined().optional(),
  command: z.string().startsWith("/"),
  text: z.string().default(""),
  user_id: id,
  channel_id: id,
  trigger_id: z.string(),
});

const payloadSchema = z.union([
  z.object({ type: z.literal("url_verification"), challenge: z.string() }),
  callbackSchema,
  pressSchema,
  slashSchema,
]);

/** An install across an Enterprise Grid belongs to the organisation, whichever of its teams an event is in. */
function installedIn({ team_id, enterprise_id, is_enterprise_install }: z.output<typeof owner>): string | undefined {
  return (is_enterprise_install ? enterprise_id : (team_id ?? enterprise_id)) ?? undefined;
}

interface Utterance extends Partial<Pick<InboundMessage, "attachments" | "channelMeta" | "outside">> {
  /** Tells it from everything else in its channel. */
  key: string;
  text: string;
  userId: string;
  chatId: string;
  threadId?: string;
  messageId?: string;
}

function heard(teamId: string | undefined, utterance: Utterance, more?: Partial<Heard>): Heard | undefined {
  if (!teamId) return undefined;
  const { key, text, attachments, channelMeta, outside, ...place } = utterance;
  const destination = { ...place, teamId };
  const message = {
    dedupeKey: `slack:${teamId}:${place.chatId}:${key}`,
    message: text,
    sessionKey: slackSessionKey({ destination }),
    sender: { id: place.userId, name: place.userId },
    channel: "slack",
    destination,
    channelMeta: { ...channelMeta, teamId, channelId: place.chatId, threadTs: place.threadId },
    attachments,
    outside,
  };
  return { type: "heard", teamId, message, isAddressed: true, ...more };
}

function fromCallback(callback: z.output<typeof callbackSchema>): SlackDelivery | undefined {
  const { event, event_id, event_time } = callback;
  const teamId = installedIn(callback.authorizations?.[0] ?? callback);
  if (event.type === "app_uninstalled" || event.type === "tokens_revoked") {
    return teamId ? { type: "removed", teamId, before: ((event_time ?? Infinity) + 1) * 1000 } : undefined;
  }
  const place = { userId: event.user, chatId: event.channel };
  if (event.type === "agent_session_stopped") {
    const stop = { ...place, key: `stop:${event.event_ts}`, text: "/stop", threadId: event.thread_ts };
    return heard(teamId, stop, { stoppedAt: Number(event.event_ts) * 1000 });
  }
  const { text, attachments } = contentOf(event);
  const isAddressed = event.type === "app_mention" || event.channel_type === "im" || event.channel.startsWith("D");
  // Most of a channel's traffic ends here, before any query.
  if (!isAddressed && !event.thread_ts && !event.text?.includes("<@")) return undefined;
  return heard(
    teamId,
    {
      ...place,
      // A mention arrives as two events, which share only their `ts`.
      key: event.ts,
      text,
      attachments: attachments.length > 0 ? attachments : undefined,
      // A forwarded message or a link's preview.
      outside: event.attachments.length > 0 ? "read" : undefined,
      messageId: event.ts,
      threadId: event.thread_ts ?? event.ts,
      channelMeta: { eventId: event_id, eventTime: event_time, eventType: event.type, channelType: event.channel_type },
    },
    {
      isAddressed,
      homeTeamId: event.user_team ?? event.team ?? undefined,
      threadStarter: event.parent_user_id ?? undefined,
    },
  );
}

function fromPress(press: z.output<typeof pressSchema>): Heard | undefined {
  const { user, message, team, enterprise, is_enterprise_install } = press;
  const [{ value, action_ts }] = press.actions;
  const pressed = { ts: message.ts, text: message.text, sections: message.blocks.flatMap(({ text }) => text ?? []) };
  return heard(
    installedIn({ team_id: team?.id ?? user.team_id, enterprise_id: enterprise?.id, is_enterprise_install }),
    {
      key: `press:${user.id}:${action_ts}`,
      text: value,
      userId: user.id,
      chatId: press.channel.id,
      threadId: message.thread_ts ?? message.ts,
    },
    { homeTeamId: user.team_id, pressed },
  );
}

/** What a verified request holds, or nothing if it holds nothing for us. */
export function transformSlack(payload: unknown): SlackDelivery | undefined {
  const { data } = payloadSchema.safeParse(payload);
  if (!data) return undefined;
  if (data.type === "url_verification") return { type: "challenge", challenge: data.challenge };
  if (data.type === "event_callback") return fromCallback(data);
  if (data.type === "block_actions") return fromPress(data);
  return heard(installedIn(data), {
    key: `slash:${data.trigger_id}`,
    text: `${data.command} ${contentOf(data).text}`.trim(),
    userId: data.user_id,
    chatId: data.channel_id,
  });
}
