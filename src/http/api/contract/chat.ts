import { z } from "zod";
import { MAX_MESSAGE_CHARS } from "../../../events.ts";
import type { Contract } from "./endpoint.ts";

export const MAX_ATTACHMENTS = 10;

export const conversationIdSchema = z.string().min(1).max(128, "A conversation id can be at most 128 characters");

const entryId = z.coerce.number().int().nonnegative();
const pageSize = z.coerce.number().int().min(1).max(1000);
const before = z.int().optional().describe("Pass this as `before` for the next older page");

const callSchema = z.object({
  key: z.string().describe("Its result has this as `call`; if it delegates, pass this as `task`"),
  name: z.string(),
  arguments: z.string().describe("JSON, cut in the middle if long"),
});

const buttonSchema = z.object({ label: z.string(), command: z.string().describe("Post this as a message to press") });

const entry = { id: z.int(), at: z.int(), text: z.string() };

const itemSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("user"), ...entry }),
  z.object({ type: z.literal("assistant"), ...entry, turn: z.int().nullable(), calls: z.array(callSchema) }),
  z.object({ type: z.literal("result"), ...entry, call: z.string(), isError: z.boolean() }),
  z.object({ type: z.literal("notice"), ...entry }).describe("A command's reply, a task's answer or a failure"),
  z.object({
    type: z.literal("choice"),
    ...entry,
    buttons: z.array(buttonSchema),
    question: z.string().optional().describe("If present, the buttons work while it is among `openQuestions`"),
  }),
  z.object({ type: z.literal("file"), ...entry, name: z.string(), size: z.int(), isImage: z.boolean() }),
]);

const timelineSchema = z.object({
  items: z.array(itemSchema).describe("Oldest first. An item never changes, and later ones have greater ids."),
  before,
  after: z.int().describe("Pass this as `after` for what follows"),
  more: z.boolean().describe("Whether something follows already"),
  waiting: z.array(z.object({ id: z.int(), text: z.string() })).describe("Messages that no turn has taken in yet"),
  turn: z.int().nullable().describe("The running turn"),
  openQuestions: z.array(z.string()).describe("Approvals and questions that wait for an answer"),
});

export type Timeline = z.output<typeof timelineSchema>;
export type Item = z.output<typeof itemSchema>;
export type Call = z.output<typeof callSchema>;

export const chatContract = {
  "GET /conversations": {
    summary: "List your conversations, the latest first",
    query: z.object({ limit: pageSize.default(200) }),
    response: z.object({
      conversations: z.array(z.object({ id: z.string(), title: z.string().nullable(), at: z.int() })),
    }),
  },
  "POST /conversations/:id/messages": {
    summary: "Send a message or a command. Of several with one Idempotency-Key header, only the first counts.",
    body: z
      .object({
        text: z.string().max(MAX_MESSAGE_CHARS),
        files: z.array(z.string()).max(MAX_ATTACHMENTS).default([]).describe("Paths of workspace files to attach"),
      })
      .refine(({ text, files }) => /\S/.test(text) || files.length > 0, { path: ["text"], error: "Must not be blank" }),
    response: z.object({ accepted: z.literal(true) }),
    status: 202,
  },
  "GET /conversations/:id/messages": {
    summary: "Read the dialogue, without tool work",
    query: z.object({ before: entryId.optional(), limit: pageSize.default(200) }),
    response: z.object({
      messages: z.array(z.object({ role: z.enum(["user", "assistant"]), text: z.string() })),
      busy: z.boolean(),
      before,
    }),
  },
  "GET /conversations/:id/timeline": {
    summary: "Read a conversation with its tool work, or that of one of its sub-agents",
    query: z.object({
      before: entryId.optional(),
      after: entryId.optional(),
      limit: pageSize.max(200).default(60),
      task: z
        .string()
        .regex(/^\d+-\d+-\d+$/, "Must be the key of a call")
        .optional(),
    }),
    response: timelineSchema,
  },
  "GET /conversations/:id/files/:item": { summary: "Download a file that the agent sent", response: "bytes" },
  "GET /events": {
    summary: "Open a WebSocket that carries a LiveEvent in each message",
    query: z.object({ conversation: conversationIdSchema.optional() }),
    response: "socket",
  },
} satisfies Contract;
