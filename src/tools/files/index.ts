import { openFiles } from "../../memory/files.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Toolset } from "../tool.ts";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { find } from "./find.ts";
import { grep } from "./grep.ts";
import { ls } from "./ls.ts";
import { read } from "./read.ts";
import { restore } from "./restore.ts";
import { sendFile } from "./send-file.ts";
import { write } from "./write.ts";

export const fileTools: Toolset = ({ services, workspace, consent }) => {
  const stored = openFiles(services, workspace);
  const files: Workspace = {
    ...stored,
    commit(changes) {
      consent.beforeChanging(changes.map(({ path }) => path));
      return stored.commit(changes);
    },
  };
  return [read, write, edit, bash, grep, find, ls, restore, sendFile].map((tool) => tool(files));
};
