import { z } from "zod";
import type { Route } from "../../events.ts";
import type { Services } from "../../services.ts";
import { atomically } from "../../store/database.ts";
import { type Entry, textOf, type UserBody } from "../../store/entries.ts";
import { selectOldestWaiting } from "../../store/inbox.ts";
import { selectIfBegun } from "../../store/slack-threads.ts";
import { cutMiddle } from "../../text.ts";
import type { SlackApi } from "./api.ts";
import { contentOf, contentSchema } from "./content.ts";
import { slackSessionKey } from "./ids.ts";
import { mentionedIn, namesOf, withNames } from "./mentions.ts";
import type { Connection } from "./team.ts";

const PAGE_SIZE = 200;
const MAX_PAGES = 5;
const THREAD_CHARS = 24_000;
const QUOTE_CHARS = 8000;

const EXCHANGE_HEADING = "[The previous exchange, for reference]";
const THREAD_HEADING = "[Earlier messages in this thread, for reference]";
const MESSAGE_HEADING = "\n\n[The new message]\n";

/** Quoted as JSON, so that neither a name nor a text can begin a line as someone else. */
function line(speaker: string, text: string): string {
  return `${speaker}: ${JSON.stringify(cutMiddle(text, QUOTE_CHARS / 2))}`;
}

function preface(heading: string, lines: string[]): string {
  return [heading, ...lines].join("\n") + MESSAGE_HEADING;
}

export type Said = Pick<Entry, "id" | "body"> | undefined;

/** What to put before a DM's top-level message, which starts a conversation, so that "make it shorter" makes sense. */
export function previousExchange(question: Said, answer: Said): Pick<UserBody, "text" | "outside"> {
  if (question?.body.kind !== "user") return { text: "" };
  const { text, sender } = question.body;
  const reply = answer && answer.id > question.id ? answer.body : undefined;
  const said =
    reply?.kind === "assistant" && !reply.silent ? textOf(reply) : reply?.kind === "notice" ? reply.text : "";
  // A schedule's instruction or a webhook's payload must not pass for the user's words.
  const asked = sender && text.split(MESSAGE_HEADING).at(-1);
  const lines = [...(asked ? [line("User", asked)] : []), ...(said ? [line("You", said)] : [])];
  if (lines.length === 0) return { text: "" };
  return { text: preface(EXCHANGE_HEADING, lines), outside: reply?.kind === "notice" ? reply.outside : undefined };
}

const postSchema = contentSchema.extend({
  ts: z.string(),
  user: z.string().optional(),
  username: z.string().optional(),
  bot_profile: z.object({ name: z.string().optional() }).optional(),
});

const pageSchema = z.object({
  messages: z.array(postSchema),
  response_metadata: z.object({ next_cursor: z.string().optional() }).optional(),
});

type Post = z.output<typeof postSchema>;

/** Oldest first. Slack may allow one page a minute, so a failure keeps what was read. */
async function readThread(api: SlackApi, { destination }: Route): Promise<{ posts: Post[]; isWhole: boolean }> {
  const { chatId: channel, threadId: ts, messageId: latest } = destination;
  const posts = new Map<string, Post>();
  let cursor: string | undefined;
  let isWhole = false;
  for (let pages = 0; pages < MAX_PAGES && !isWhole; pages++) {
    const answer = await api("conversations.replies", { channel, ts, latest, cursor, limit: PAGE_SIZE }).catch(
      () => {},
    );
    const { data: page } = pageSchema.safeParse(answer);
    if (!page) break;
    for (const post of page.messages) if (Number(post.ts) < Number(latest)) posts.set(post.ts, post);
    cursor = page.response_metadata?.next_cursor;
    isWhole = !cursor;
  }
  return { posts: [...posts.values()], isWhole };
}

interface Quote {
  userId?: string;
  botName?: string;
  text: string;
}

function quoteOf(post: Post): Quote {
  const { text, attachments } = contentOf(post);
  const files = attachments.map(({ name }) => `[file: ${name}]`);
  return { userId: post.user, botName: post.username ?? post.bot_profile?.name, text: [text, ...files].join(" ") };
}

/** The first, which says what the thread is about, and as many of the last as fit. */
function fitting(quotes: Quote[]): Quote[] {
  let room = THREAD_CHARS;
  const lastLeftOut = quotes.findLastIndex(({ text }) => {
    room -= Math.min(text.length, QUOTE_CHARS) + 40;
    return room < 0;
  });
  return quotes.filter((_, index) => index === 0 || index > lastLeftOut);
}

/** Only the message that brings us into a thread reads it. Later ones find it in the transcript. */
async function joinsThread({ db }: Services, route: Route): Promise<boolean> {
  const { messageId, threadId } = route.destination;
  if (!messageId || messageId === threadId) return false;
  const key = slackSessionKey(route);
  const [begun, [oldest]] = await atomically(db, [selectIfBegun(db, key), selectOldestWaiting(db, key)]);
  return begun.length === 0 && oldest?.route.destination.messageId === messageId;
}

/** Adds what came before a message in a thread that is new to us. */
export async function enrich(
  services: Services,
  connection: Connection,
  route: Route,
  body: UserBody,
): Promise<UserBody> {
  if (!(await joinsThread(services, route))) return body;
  const thread = await readThread(connection.api, route);
  const quotes = fitting(thread.posts.map(quoteOf));
  const names = await namesOf(
    connection,
    quotes.toReversed().flatMap(({ userId, text }) => [...(userId ? [userId] : []), ...mentionedIn(text)]),
  );
  const speakerOf = ({ userId, botName }: Quote): string => {
    if (userId === connection.team.botUserId) return "You";
    if (!userId) return `${JSON.stringify(botName ?? "")} (a bot)`;
    return `${JSON.stringify(names.get(userId) ?? userId)} (id ${userId})`;
  };
  const lines = quotes.map((quote) => line(speakerOf(quote), withNames(quote.text, names)));
  if (!thread.isWhole || quotes.length < thread.posts.length)
    lines.push("[Some of the thread could not be read. Say so if it matters.]");
  return { ...body, outside: "read", text: preface(THREAD_HEADING, lines) + body.text };
}
