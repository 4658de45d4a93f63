const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** The text that Slack would show for this mrkdwn, marks included. Throws on a mention and on broken markup. */
export function parseMrkdwn(mrkdwn) {
  if (mrkdwn.split("```").length % 2 === 0) throw new Error("A code block is not closed");
  const shown = mrkdwn
    .replace(/^> ?/gm, "")
    .replace(/<((?:https?:\/\/|mailto:)[^<>|\s]+)(?:\|([^<>\n]+))?>/gi, (_, href, label) => label ?? href);
  const stray = /[<>]|&(?!amp;|lt;|gt;)/.exec(shown);
  if (stray) throw new Error(`Unescaped ${shown.slice(stray.index, stray.index + 20)}`);
  return shown.replace(/&\w+;/g, (entity) => ENTITIES[entity]).replaceAll("\u200b", "");
}
