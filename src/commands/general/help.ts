import type { Command } from "../command.ts";
import { typed } from "../typed.ts";

export const start: Command = {
  name: "start",
  description: "Say hello",
  unlisted: true,
  run: async (context) =>
    `Hello, I am ${context.services.config.AGENT_NAME}. Ask me anything, or send me a photo or a file. ` +
    "I can look things up, work with files, remember what you tell me and remind you later.\n\n" +
    `Set your time zone with ${typed(context, "timezone")}, and see all commands with ${typed(context, "help")}.`,
};

export const help: Command = {
  name: "help",
  description: "List the commands",
  async run(context) {
    const listed = context.commands.filter(({ unlisted }) => !unlisted);
    const lines = listed.map(({ name, description }) => `- ${typed(context, name)}: ${description}`);
    return ["Write to me in plain words, or use a command:\n", ...lines].join("\n");
  },
};
