import type { VNode } from "preact";
import type { Me } from "../../src/http/api/contract/session.ts";
import { Account } from "./access/account.tsx";
import { Console } from "./console/console.tsx";
import { Empty, Page } from "./ui/parts.tsx";
import { Automations } from "./workspace/automations.tsx";
import { Files } from "./workspace/files.tsx";
import { Memory } from "./workspace/memory.tsx";

export function Pages({ route: [place, ...rest], me }: { route: string[]; me: Me }): VNode {
  if (place === "files") return <Files segments={rest} />;
  if (place === "memory") return <Memory />;
  if (place === "automations") return <Automations />;
  if (place === "account") return <Account me={me} />;
  if (place === "console" && me.isOwner) return <Console route={rest} />;
  return (
    <Page title="Not found">
      <Empty>There is no such page.</Empty>
    </Page>
  );
}
