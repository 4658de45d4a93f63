import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Me } from "../../../src/http/api/contract/session.ts";
import { api } from "../api.ts";
import { formatTime } from "../format.ts";
import { startOver } from "../router.ts";
import { useAction, useLoad } from "../ui/hooks.ts";
import { ActionButton, Field, Form, Loaded, Page, Problem, Secret, Section, Table } from "../ui/parts.tsx";

import { Usage } from "./usage.tsx";

const NO_WAY_BACK = "Sign out? To get back in you will need an API token, or a link from another signed-in browser.";

export function Account({ me }: { me: Me }): VNode {
  const credentials = useLoad(() => api("GET /tokens"));
  const [token, setToken] = useState<string>();
  const [link, setLink] = useState<string>();
  const action = useAction(credentials.reload);

  const list = (ofBrowsers: boolean): VNode => (
    <Loaded of={credentials}>
      {({ tokens }) => (
        <Table
          rows={tokens.filter(({ isBrowser }) => isBrowser === ofBrowsers)}
          empty="You have none."
          columns={{
            Name: ({ label }) => label,
            Since: ({ createdAt }) => formatTime(createdAt),
            Actions: ({ id, label, isCurrent }) =>
              isCurrent ? (
                <span class="muted">This one</span>
              ) : (
                <ActionButton
                  action={action}
                  question={`Revoke ${label}?`}
                  work={() => api("DELETE /tokens/:id", { params: { id } })}
                >
                  Revoke
                </ActionButton>
              ),
          }}
        />
      )}
    </Loaded>
  );

  async function createToken(value: (name: string) => string): Promise<void> {
    setToken((await api("POST /tokens", { body: { label: value("label") } })).token);
    credentials.reload();
  }

  return (
    <Page
      title="Account"
      about={`Signed in as ${me.name}.`}
      actions={
        <ActionButton
          action={action}
          question={me.channel === "web" && !me.isOwner ? NO_WAY_BACK : undefined}
          work={() => api("DELETE /session").then(startOver)}
        >
          Sign out
        </ActionButton>
      }
    >
      <Problem error={action.error} />
      <Usage />
      <Section
        title="API tokens"
        about={
          <>
            A token can do all that you can. The API is described in <a href="/api/v1/openapi.json">openapi.json</a>.
          </>
        }
      >
        <Form submit="Make a token" onSubmit={createToken}>
          <Field label="What it is for">
            <input name="label" maxLength={80} required />
          </Field>
        </Form>
        {token && <Secret note="Copy this token now. It is not shown again." value={token} />}
        {list(false)}
      </Section>
      <Section
        title="Signed-in browsers"
        actions={
          <ActionButton
            action={action}
            work={async () => setLink((await api("POST /sign-in-links", { body: {} })).url)}
          >
            Sign in on another device
          </ActionButton>
        }
      >
        {link && <Secret note="Open this link on the other device. It works once, within ten minutes." value={link} />}
        {list(true)}
      </Section>
      <Section
        title="Your data"
        about={
          <>
            In any chat, <code>/export</code> gives you a copy of it and <code>/delete</code> erases it and signs you
            out everywhere.
          </>
        }
      />
    </Page>
  );
}
