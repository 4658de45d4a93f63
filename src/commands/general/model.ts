import { findModel } from "../../models.ts";
import { selectWorkspaceOf } from "../../store/conversations.ts";
import { setPreference } from "../../store/preferences.ts";
import type { Command } from "../command.ts";
import { typed } from "../typed.ts";

const MAX_BUTTON_BYTES = 64;

export const model: Command = {
  name: "model",
  description: "Show or change the model",
  async run(context) {
    const { services, message, origin, argument } = context;
    const { db, models } = services;
    const wanted =
      argument === "default" ? models.primary : (findModel(models, argument) ?? models.offered[Number(argument) - 1]);
    if (wanted) {
      // Whoever picks the default goes on following it when the operator changes it.
      await setPreference(db, origin.workspaceId, { model: wanted === models.primary ? null : wanted.name });
      return `I will use \`${wanted.name}\` here from now on.`;
    }
    if (models.offered.length === 1) return `I use \`${models.primary.name}\`, the only model on offer.`;
    const [workspace] = await selectWorkspaceOf(db, message.sessionKey);
    const current = findModel(models, workspace?.model) ?? models.primary;
    const text = [
      argument ? "That model is not on offer. These are:\n" : "These models are on offer:\n",
      ...models.offered.map((each, index) => `${index + 1}. \`${each.name}\`${each === current ? " (in use)" : ""}`),
      `\nChoose by name or number, as in \`${typed(context, "model")} 2\`.`,
    ].join("\n");
    const buttons = models.offered
      .map(({ name, model }) => ({ label: model.id, command: `/model ${name}` }))
      .filter(({ command }) => Buffer.byteLength(command) <= MAX_BUTTON_BYTES);
    return { text, buttons };
  },
};
