import type { VNode } from "preact";
import { hrefOf } from "../router.ts";
import { Page } from "../ui/parts.tsx";
import { Overview } from "./overview.tsx";
import { People } from "./people.tsx";
import { Setup } from "./setup.tsx";
import { Failures, Turns, TurnTimeline } from "./turns.tsx";

const TABS = [
  { name: "overview", label: "Overview", View: Overview },
  { name: "people", label: "People", View: People },
  { name: "turns", label: "Turns", View: Turns },
  { name: "failures", label: "Failures", View: Failures },
  { name: "setup", label: "Set-up", View: Setup },
] as const;

export function Console({ route: [name, id] }: { route: string[] }): VNode {
  const tab = TABS.find((candidate) => candidate.name === name) ?? TABS[0];
  return (
    <Page title="Console">
      <nav class="tabs" aria-label="Console">
        {TABS.map((other) => (
          <a key={other.name} href={hrefOf("console", other.name)} aria-current={other === tab ? "page" : undefined}>
            {other.label}
          </a>
        ))}
      </nav>
      {name === "turns" && id ? <TurnTimeline id={id} /> : <tab.View />}
    </Page>
  );
}
