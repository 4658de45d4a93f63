import type { Services } from "../services.ts";
import type { WorkspaceRow } from "../store/schema/workspaces.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import { noteLogs } from "./note-logs.ts";
import { overlay } from "./overlay.ts";
import { builtInSkillFiles } from "./skills.ts";

/** A workspace's files as the agent and its people see them: what is stored, its notes, and the built-in skills. */
export function openFiles(services: Services, workspace: WorkspaceRow): Workspace {
  const stored = openWorkspace(services, workspace.id, workspace.createdAt);
  return overlay(overlay(stored, noteLogs(services.db, workspace.id, stored)), builtInSkillFiles(workspace.createdAt));
}
