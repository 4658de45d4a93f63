import { openFiles } from "../../memory/files.ts";
import { isPersonaOrSkill } from "../../memory/paths.ts";
import { providerFor } from "../../sandbox/providers.ts";
import type { Toolset } from "../tool.ts";
import { sandbox } from "./sandbox.ts";

export const sandboxTools: Toolset = ({ services, workspace, account, turn, consent }) => {
  const provider = providerFor(services.config, workspace, account);
  if (!provider) return [];
  return [
    sandbox({
      services,
      provider,
      workspaceId: workspace.id,
      files: openFiles(services, workspace),
      isGuarded: isPersonaOrSkill,
      mayChange: consent.mayChange,
      payer: { accountId: account.id, turnId: turn.id },
    }),
  ];
};
