import { adminContract } from "./admin.ts";
import { automationsContract } from "./automations.ts";
import { chatContract } from "./chat.ts";
import { filesContract } from "./files.ts";
import { credentialsContract, signInContract } from "./session.ts";
import { statusContract } from "./status.ts";

export const CONTRACT = {
  ...chatContract,
  ...filesContract,
  ...automationsContract,
  ...signInContract,
  ...credentialsContract,
  ...statusContract,
  ...adminContract,
};

export type Routes = typeof CONTRACT;
