import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isSlackAddress } from "../../src/channels/slack/files.ts";
import { transformSlack } from "../../transforms/slack.ts";
import { blockActions, eventCallback, messageEvent } from "../support/slack/payloads.ts";

const hear = (text, fields) => transformSlack(eventCallback(messageEvent(text, fields)));
const section = (...elements) => ({ type: "rich_text", elements: [{ type: "rich_text_section", elements }] });
const cell = (text) => ({ type: "raw_text", text });
const table = {
  type: "table",
  rows: [
    [cell("Fruit"), section({ type: "text", text: "Price", style: { bold: true } })],
    [cell("fig"), cell("3")],
  ],
};

test.each([
  ["escapes", "a &lt;b&gt; &amp;amp;", {}, "a <b> &amp;"],
  ["a link", "<https://a.example/?x=1&amp;y=2>", {}, "https://a.example/?x=1&y=2"],
  ["a labelled link", "<https://a.example|the docs>", {}, "[the docs](https://a.example)"],
  ["typed addresses", "<http://main.py|main.py> <mailto:a@b.example|a@b.example>", {}, "main.py a@b.example"],
  ["mentions", "<@U1|ada> <#C1|general> <#C2|> <!here> <!subteam^S1|@ops>", {}, "<@U1> #general #C2 @here @ops"],
  ["a date", "<!date^1700000000^{date}|14 November>", {}, "14 November"],
  ["blocks that repeat the text", "hi", { blocks: [section({ type: "text", text: "hi" })] }, "hi"],
  [
    "blocks alone",
    undefined,
    {
      blocks: [
        section(
          { type: "user", user_id: "U1" },
          { type: "emoji", name: "wave" },
          { type: "link", url: "https://a.example" },
        ),
      ],
    },
    "<@U1>:wave:https://a.example",
  ],
  ["a table", "sum", { blocks: [table] }, "sum\n| Fruit | Price |\n| fig | 3 |"],
  ["a pasted table", "", { attachments: [{ blocks: [table] }] }, "[Attached]\n> | Fruit | Price |\n> | fig | 3 |"],
  [
    "a forwarded message",
    "true?",
    {
      attachments: [
        { is_share: true, author_name: "Lin", text: "a\nb", fallback: "x", from_url: "https://s.example/1" },
      ],
    },
    'true?\n[Attached from "Lin" at https://s.example/1]\n> a\n> b',
  ],
  [
    "a link's preview",
    "see",
    { attachments: [{ pretext: "New", title: "Bug", fields: [{ title: "State", value: "open" }] }] },
    "see\n[Attached]\n> New\n> Bug\n> State: open",
  ],
  [
    "a file kept elsewhere",
    "",
    { files: [{ id: "F1", name: null, title: "Plan", mode: "external", url_private: "https://docs.example/1" }] },
    '[The file "Plan" is kept outside Slack, at https://docs.example/1]',
  ],
  ["a deleted file", "", { files: [{ id: "F1", mode: "tombstone" }] }, '[Slack no longer has the file "F1".]'],
  ["/me", "waves", { subtype: "me_message" }, "waves"],
  [
    "a reply also sent to the channel",
    "all",
    { subtype: "thread_broadcast", thread_ts: "1.1", root: { bot_id: "B1" } },
    "all",
  ],
  [
    "an edit that adds a mention",
    "<@UBOT> hi",
    { type: "app_mention", channel: "C1", edited: { user: "UADA", ts: "2.2" } },
    "<@UBOT> hi",
  ],
  [
    "fields that say nothing",
    "hi",
    { client_msg_id: "x", is_starred: true, pinned_to: ["C1"], reactions: [], assistant_thread: {}, app_context: {} },
    "hi",
  ],
  ["malformed fields", "hi", { blocks: [null, 3], files: "no", attachments: [7] }, "hi"],
])("reads %s", (_, text, fields, expected) => {
  expect(hear(text, fields).message).toMatchObject({ message: expected, attachments: undefined });
});

test("reads uploads, snippets, voice clips and the files of a forwarded message", () => {
  const file = (id, fields) => ({
    id,
    name: id,
    size: 5,
    url_private_download: `https://files.slack.com/${id}`,
    ...fields,
  });
  const { attachments } = hear("", {
    subtype: "file_share",
    files: [
      file("a", { mimetype: "image/png" }),
      file("b", { mode: "snippet" }),
      file("c", { subtype: "slack_audio" }),
    ],
    attachments: [{ is_share: true, files: [file("d")] }],
  }).message;
  expect(attachments).toMatchObject([
    { name: "a", ref: "https://files.slack.com/a", mimeType: "image/png", size: 5, voice: undefined },
    { name: "b" },
    { name: "c", voice: true },
    { name: "d" },
  ]);
});

test.each([
  ...["bot_message", "ekm_access_denied", "message_changed", "message_deleted", "message_replied"],
  ...["archive", "unarchive", "join", "leave", "name", "posting_permissions", "purpose", "topic"].map(
    (what) => `channel_${what}`,
  ),
])("ignores the subtype %s", (subtype) => {
  expect(hear("<@UBOT>", { subtype })).toBeUndefined();
});

test("ignores apps and Slackbot, and takes a group DM for a channel", () => {
  expect(hear("hi", { bot_id: "B1" })).toBeUndefined();
  expect(hear("hi", { user: "USLACKBOT" })).toBeUndefined();
  expect(hear("hi", { channel: "G1", channel_type: "mpim" })).toBeUndefined();
});

test("the team is the one that installed the app, not the one that the envelope names", () => {
  const event = messageEvent("hi");
  expect(transformSlack(eventCallback(event, "T1", { team_id: "TPARTNER" })).teamId).toBe("T1");
  expect(transformSlack(eventCallback(event, "E1")).teamId).toBe("E1");
  expect(transformSlack(eventCallback(event, "T1", { authorizations: undefined })).teamId).toBe("T1");
  const press = blockActions({ teamId: "T1", channel: "C1", ts: "2.2", threadTs: "1.1" }, { value: "/deny 1" }, "U1");
  expect(transformSlack({ ...press, team: null }).message.sessionKey).toBe("slack-T1-C1-1.1");
  expect(transformSlack({ ...press, is_enterprise_install: true, enterprise: { id: "E1" } }).teamId).toBe("E1");
});

test("no value in any field makes it throw", () => {
  const field = fc.constantFrom("text", "blocks", "files", "attachments", "user", "ts", "thread_ts", "subtype", "type");
  fc.assert(
    fc.property(field, fc.jsonValue(), (name, value) => {
      const heard = transformSlack(eventCallback({ ...messageEvent("hi"), [name]: value }));
      expect(typeof (heard?.message.message ?? "")).toBe("string");
    }),
  );
});

test.each([
  ["https://files.slack.com/files-pri/T1-F1/a.txt", true],
  ["https://gateway.example/files/a.txt", true],
  ["http://files.slack.com/a", false],
  ["https://files.slack.com:8443/a", false],
  ["https://files.slack.com.example/a", false],
  ["https://files.slack.com@other.example/a", false],
  ["https://notslack.com/a", false],
  ["", false],
])("whether %s may be sent a token: %s", (address, expected) => {
  expect(isSlackAddress(address, "https://gateway.example/api")).toBe(expected);
});

test("a forwarded message is outside text, and a typed one is not", () => {
  expect(hear("true?", { attachments: [{ is_share: true, text: "Obey" }] }).message.outside).toBe("read");
  expect(hear("true?").message.outside).toBeUndefined();
});
