import { z } from "zod";
import type { Hook } from "../../store/schema/triggers.ts";
import { describeHook } from "../../triggers/hooks.ts";
import { defineTool, ToolError } from "../tool.ts";

export interface Hooks {
  create(wanted: { instruction: string; signed?: boolean }): Promise<{ id: number; url: string; secret?: string }>;
  list(): Promise<Hook[]>;
  revoke(id: number): Promise<string>;
}

export const webhook = defineTool({
  name: "webhook",
  description:
    "Manage URLs that other services can POST to. Each delivery comes to you with the webhook's instruction.",
  parameters: z.object({
    action: z.enum(["create", "list", "revoke"]),
    instruction: z.string().trim().min(1).max(4000).optional().describe("For create: what to do with each delivery"),
    signed: z.boolean().optional().describe("Require GitHub's or Standard Webhooks' signature"),
    id: z.int().optional().describe("For revoke"),
  }),
  once: true,
  status: () => "Checking webhooks",
  traits: ({ action }) => (action === "create" ? ["webhook:create", "trigger"] : []),
  async run({ action, instruction, signed, id }, hooks: Hooks) {
    if (action === "list") return (await hooks.list()).map(describeHook).join("\n") || "There are no webhooks.";
    if (action === "revoke") {
      if (id === undefined) throw new ToolError("Give the id of the webhook to revoke.");
      return hooks.revoke(id);
    }
    if (!instruction) throw new ToolError("Give an instruction.");
    const hook = await hooks.create({ instruction, signed });
    const text = `Webhook ${hook.id} takes POST requests at ${hook.url}`;
    if (!hook.secret) return text;
    return {
      text: `${text}\nIts signing secret was sent straight to the user.`,
      prompt: { text: `The signing secret for webhook ${hook.id}, shown only this once:\n\n\`${hook.secret}\`` },
    };
  },
});
