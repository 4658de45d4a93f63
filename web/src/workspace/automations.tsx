import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Answer, api } from "../api.ts";
import { formatTime } from "../format.ts";
import { useAction, useLoad } from "../ui/hooks.ts";
import { ActionButton, Field, Form, Loaded, Page, Problem, Secret, Section, Table } from "../ui/parts.tsx";

function Schedules(): VNode {
  const loading = useLoad(() => api("GET /schedules"));
  const action = useAction(loading.reload);
  const [repeats, setRepeats] = useState(false);
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  async function create(value: (name: string) => string): Promise<void> {
    const kind = value("kind") as "reminder" | "instruction";
    await api("POST /schedules", {
      body: { kind, text: value("text"), timeZone, ...(repeats ? { cron: value("when") } : { at: value("when") }) },
    });
    setRepeats(false);
    loading.reload();
  }
  return (
    <Section title="Schedules" about={`Times are in ${timeZone}.`}>
      <Problem error={action.error} />
      <Loaded of={loading}>
        {({ schedules }) => (
          <Table
            rows={schedules}
            empty="Nothing is scheduled. Try “remind me at nine tomorrow to water the plants” in a chat."
            columns={{
              What: ({ text, kind }) => [<span class="prose">{text}</span>, <small class="muted">{kind}</small>],
              Repeats: ({ cron, timeZone: zone }) =>
                cron ? [<code>{cron}</code>, zone !== timeZone && ` ${zone}`] : "No",
              Next: ({ nextAt, pausedBecause }) => (pausedBecause ? `Paused ${pausedBecause}` : formatTime(nextAt)),
              Actions: ({ id, pausedBecause }) => [
                <ActionButton
                  action={action}
                  work={() => api("PATCH /schedules/:id", { params: { id }, body: { paused: !pausedBecause } })}
                >
                  {pausedBecause ? "Resume" : "Pause"}
                </ActionButton>,
                <ActionButton
                  action={action}
                  question="Delete this schedule?"
                  work={() => api("DELETE /schedules/:id", { params: { id } })}
                >
                  Delete
                </ActionButton>,
              ],
            }}
          />
        )}
      </Loaded>
      <Form submit="Schedule" onSubmit={create}>
        <Field label="Kind">
          <select name="kind">
            <option value="reminder">Remind me</option>
            <option value="instruction">Do this</option>
          </select>
        </Field>
        <Field label="What">
          <input name="text" required />
        </Field>
        <Field label="How often">
          <select onChange={(event) => setRepeats(event.currentTarget.value === "Repeatedly")}>
            <option>Once</option>
            <option>Repeatedly</option>
          </select>
        </Field>
        <Field key={repeats} label={repeats ? "Cron pattern" : "When"}>
          {repeats ? (
            <input name="when" placeholder="0 9 * * 1-5" required />
          ) : (
            <input name="when" type="datetime-local" required />
          )}
        </Field>
      </Form>
    </Section>
  );
}

function Webhooks(): VNode {
  const loading = useLoad(() => api("GET /webhooks"));
  const action = useAction(loading.reload);
  const [made, setMade] = useState<Answer<"POST /webhooks">>();
  async function create(value: (name: string) => string): Promise<void> {
    setMade(
      await api("POST /webhooks", {
        body: { instruction: value("instruction"), signed: value("signed") === "Required" },
      }),
    );
    loading.reload();
  }
  return (
    <Section
      title="Webhooks"
      about="An address that another service posts to. Each delivery starts a turn with your instruction."
    >
      <Problem error={action.error} />
      <Loaded of={loading}>
        {({ webhooks }) => (
          <Table
            rows={webhooks}
            empty="No webhooks yet."
            columns={{
              Instruction: ({ instruction }) => <span class="prose">{instruction}</span>,
              Signature: ({ signed }) => (signed ? "Required" : "Not checked"),
              Since: ({ createdAt }) => formatTime(createdAt),
              Actions: ({ id }) => (
                <ActionButton
                  action={action}
                  question="Revoke this webhook?"
                  work={() => api("DELETE /webhooks/:id", { params: { id } })}
                >
                  Revoke
                </ActionButton>
              ),
            }}
          />
        )}
      </Loaded>
      <Form submit="Make a webhook" onSubmit={create}>
        <Field label="Instruction">
          <input name="instruction" placeholder="Summarise this alert" required />
        </Field>
        <Field label="Signature">
          <select name="signed">
            <option>Not checked</option>
            <option>Required</option>
          </select>
        </Field>
      </Form>
      {made && <Secret note="Copy this address now. It is not shown again." value={made.url} />}
      {made?.secret && <Secret note="The sender signs with this secret." value={made.secret} />}
    </Section>
  );
}

export function Automations(): VNode {
  return (
    <Page
      title="Automations"
      about="Those that you make here report to a chat named Automations. Those that you ask for in a chat report there."
    >
      <Schedules />
      <Webhooks />
    </Page>
  );
}
