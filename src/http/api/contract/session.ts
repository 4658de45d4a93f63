import { z } from "zod";
import type { Contract } from "./endpoint.ts";

const secret = z.string().trim().min(1).max(1000);
const label = z.string().trim().min(1, "Must not be blank").max(80);

const meSchema = z.object({
  name: z.string(),
  channel: z.string().describe("Where they came from: web, telegram or slack"),
  isOwner: z.boolean(),
  commands: z.array(z.object({ name: z.string(), description: z.string() })),
});

const siteSchema = z.object({
  agentName: z.string(),
  me: meSchema.optional().describe("Absent unless the request is signed in"),
  trial: z.object({ telegramUrl: z.string().optional(), slackUrl: z.string().optional() }).optional(),
});

const credentialSchema = z.object({
  id: z.string(),
  isBrowser: z.boolean(),
  label: z.string(),
  createdAt: z.int(),
  isCurrent: z.boolean(),
});

export type Me = z.output<typeof meSchema>;
export type Site = z.output<typeof siteSchema>;

/** The only routes that need no credential. */
export const signInContract = {
  "GET /site": { summary: "Describe this deployment, and who is signed in", response: siteSchema },
  "POST /session": {
    summary: "Sign a browser in, with a token, a one-time link's code or an invitation's",
    body: z.union([
      z.object({ token: secret }),
      z.object({ link: secret }),
      z.object({ invitation: secret, name: label }),
    ]),
  },
} satisfies Contract;

export const credentialsContract = {
  "DELETE /session": { summary: "Sign this browser out" },
  "POST /sign-in-links": {
    summary: "Make a link that signs one browser in as you",
    body: z.object({ minutes: z.int().min(1).max(1440).default(10) }),
    response: z.object({ url: z.string() }),
    status: 201,
  },
  "GET /tokens": {
    summary: "List your API tokens and signed-in browsers",
    response: z.object({ tokens: z.array(credentialSchema) }),
  },
  "POST /tokens": {
    summary: "Make an API token. It is shown this once.",
    body: z.object({ label }),
    response: z.object({ id: z.string(), token: z.string() }),
    status: 201,
  },
  "DELETE /tokens/:id": { summary: "Revoke an API token, or sign a browser out" },
} satisfies Contract;
