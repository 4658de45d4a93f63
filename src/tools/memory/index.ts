import { eraseFact } from "../../memory/erase.ts";
import { recall as search } from "../../memory/recall.ts";
import { underLease } from "../../store/lease.ts";
import { addNote } from "../../store/notes.ts";
import { localTime } from "../../text.ts";
import type { Toolset } from "../tool.ts";
import { forget } from "./forget.ts";
import { recall } from "./recall.ts";
import { remember } from "./remember.ts";

export const memoryTools: Toolset = ({ services, workspace, conversation, turn }) => [
  remember(async (text, dedupeKey) => {
    const [day = "", time = ""] = localTime(Date.now(), workspace.timeZone).split(" ");
    const note = addNote(services.db, { workspaceId: workspace.id, dedupeKey, text, day, time });
    // Under the lease, so that it cannot land in a workspace that was deleted and made anew.
    await underLease(services.db, { turnId: turn.id, holder: turn.holder }, [note]);
  }),
  recall((query) => search(services.db, workspace, query, turn.id)),
  // Only a person's own request may alter a transcript.
  ...(conversation.parentKey || turn.trigger
    ? []
    : [forget((wordings, call) => eraseFact(services, conversation, wordings, call))]),
];
