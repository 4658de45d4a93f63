import { createSignInLink, LINK_MINUTES } from "../intake/credentials.ts";
import type { Command } from "./command.ts";

const web: Command = {
  name: "web",
  description: "Open your files, memory and chats in a browser",
  async run({ services, message: { sender }, route, origin: { shared, listedAs, ...ids } }) {
    if (shared) return "Anyone here could use a sign-in link, so ask me for it in a private chat.";
    // A reply on the web is kept in the transcript, which is no place for a key.
    if (route.channel === "web") return "To sign in on another device, make a link under **Account** in the web app.";
    const home = { ...route, channelMeta: {}, sender };
    const link = await createSignInLink(services, { ...ids, wasListed: !!listedAs, home });
    return `[Open your workspace](${link})\n\nThe link works once, within ${LINK_MINUTES} minutes. Do not pass it on: whoever uses it is signed in as you.`;
  },
};

export const webCommands: Command[] = [web];
