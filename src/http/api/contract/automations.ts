import { z } from "zod";
import { conversationIdSchema } from "./chat.ts";
import type { Contract } from "./endpoint.ts";

const text = z.string().trim().min(1, "Must not be blank").max(4000);
const kind = z.enum(["reminder", "instruction"]).describe("A reminder is sent as it is. An instruction starts a turn.");
const conversation = conversationIdSchema.default("Automations").describe("Where its messages go");

const scheduleSchema = z.object({
  id: z.int(),
  kind,
  text: z.string(),
  cron: z.string().nullable(),
  timeZone: z.string(),
  nextAt: z.number(),
  pausedBecause: z.string().nullable(),
});

export const automationsContract = {
  "GET /schedules": {
    summary: "List your workspace's schedules",
    response: z.object({ schedules: z.array(scheduleSchema) }),
  },
  "POST /schedules": {
    summary: "Schedule something, with either `cron` or `at`",
    body: z.object({
      kind,
      text,
      cron: z.string().max(100).optional(),
      at: z.string().max(40).optional().describe("ISO 8601; without an offset, a time in `timeZone`"),
      timeZone: z.string().max(100).optional().describe("By default the workspace's"),
      conversation,
    }),
    response: scheduleSchema,
    status: 201,
  },
  "PATCH /schedules/:id": { summary: "Pause or resume a schedule", body: z.object({ paused: z.boolean() }) },
  "DELETE /schedules/:id": { summary: "Cancel a schedule" },
  "GET /webhooks": {
    summary: "List your workspace's webhooks",
    response: z.object({
      webhooks: z.array(z.object({ id: z.int(), instruction: z.string(), signed: z.boolean(), createdAt: z.int() })),
    }),
  },
  "POST /webhooks": {
    summary: "Make a webhook. Its address and secret are shown this once.",
    body: z.object({ instruction: text, signed: z.boolean().default(false), conversation }),
    response: z.object({ id: z.int(), url: z.string(), secret: z.string().optional() }),
    status: 201,
  },
  "DELETE /webhooks/:id": { summary: "Revoke a webhook" },
} satisfies Contract;
