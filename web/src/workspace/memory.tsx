import type { VNode } from "preact";
import { MEMORY_FILE, NOTES_DIRECTORY, PERSONA_FILES, USER_FILE } from "../../../src/memory/paths.ts";
import { api } from "../api.ts";
import { useLoad } from "../ui/hooks.ts";
import { Loaded, Page, Section } from "../ui/parts.tsx";
import { FileView } from "./file.tsx";
import { FileTable } from "./files.tsx";

export function Memory(): VNode {
  const notes = useLoad(() => api("GET /files", { query: { directory: NOTES_DIRECTORY } }));
  return (
    <Page
      title="Memory"
      about="What the assistant carries from one conversation to the next. Correct anything that is wrong."
    >
      <Section title="Recent notes" about="One file a day. They are merged into long-term memory from time to time.">
        <Loaded of={notes}>
          {({ files }) => (
            <FileTable
              directory={NOTES_DIRECTORY}
              files={files}
              empty="No notes yet. Ask the assistant to remember something."
            />
          )}
        </Loaded>
      </Section>
      <Section title="Long-term memory">
        <FileView path={MEMORY_FILE} ifMissing="Nothing yet." />
      </Section>
      <Section title="About you">
        <FileView path={USER_FILE} ifMissing="Say who you are and how you like to be answered." />
      </Section>
      <Section title="Personality">
        <FileView
          path={PERSONA_FILES[0]}
          ifMissing="Describe how the assistant should behave, if its own manner does not suit you."
        />
      </Section>
    </Page>
  );
}
