import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Site } from "../../../src/http/api/contract/session.ts";
import { ApiError, api } from "../api.ts";
import { useAction } from "../ui/hooks.ts";
import { ActionButton, Field, Form, Problem } from "../ui/parts.tsx";

interface DoorProps {
  site: Site;
  onEnter(): void;
}

const SETUP_LINK = <a href="/setup">If you have just deployed it, finish the set-up</a>;

export function Door({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <main class="door">
      <div class="card">
        <img src="/icon.svg" alt="" width="56" height="56" />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function Landing({
  site: { agentName, trial },
  onEnter,
  wasSignedOut,
}: DoorProps & { wasSignedOut: boolean }): VNode {
  const [mayNeedSetup, setMayNeedSetup] = useState(false);
  const tokenForm = (
    <Form
      submit="Sign in"
      onSubmit={(value) =>
        api("POST /session", { body: { token: value("token") } }).then(onEnter, (error: unknown) => {
          // Before the set-up there is no table to keep a session in.
          setMayNeedSetup(error instanceof ApiError && error.status === 503);
          throw error;
        })
      }
    >
      <Field label="Admin token or API token">
        <input name="token" type="password" autocomplete="current-password" required />
      </Field>
    </Form>
  );
  return (
    <Door title={agentName}>
      <Problem error={wasSignedOut && "You were signed out: the session has ended, or its data was deleted."} />
      <p>An assistant that works with your files, reads the web, remembers what matters and keeps a schedule.</p>
      {trial?.telegramUrl && (
        <a class="button primary" href={trial.telegramUrl}>
          Open in Telegram
        </a>
      )}
      {trial?.slackUrl && (
        <a class="button" href={trial.slackUrl}>
          Add to Slack
        </a>
      )}
      <p class="muted">
        Already use it? For a link that signs you in here, send it <code>/web</code> in Telegram or <code>!web</code> in
        Slack.
      </p>
      {trial ? (
        <details>
          <summary>Sign in with a token</summary>
          {tokenForm}
        </details>
      ) : (
        tokenForm
      )}
      {mayNeedSetup && SETUP_LINK}
    </Door>
  );
}

function Replacing({ site: { me } }: Pick<DoorProps, "site">): VNode | null {
  return me ? <p class="muted">This browser is signed in as {me.name}. Going on ends that.</p> : null;
}

/** A link from a chat waits for a press, since some link scanners run scripts. One from the terminal need not. */
export function OneTimeLink({ site, onEnter, code, atOnce }: DoorProps & { code: string; atOnce: boolean }): VNode {
  const action = useAction(onEnter);
  const enter = () => api("POST /session", { body: { link: code } });
  useEffect(() => {
    // Nor may a link that a stranger sent swap accounts unnoticed.
    if (atOnce && !site.me) void action.run(enter);
  }, []);
  return (
    <Door title={`Sign in to ${site.agentName}`}>
      <p>This link works once. Use it only if you asked for it yourself.</p>
      <Replacing site={site} />
      <Problem error={action.error} />
      <ActionButton action={action} work={enter} isPrimary>
        Sign in
      </ActionButton>
      <a href="#/">{site.me ? "Stay as I am" : "Sign in another way"}</a>
    </Door>
  );
}

export function Invitation({ site, onEnter, code }: DoorProps & { code: string }): VNode {
  return (
    <Door title={`You are invited to ${site.agentName}`}>
      <p>You get a workspace of your own, which other users cannot see.</p>
      <Replacing site={site} />
      <Form
        submit="Accept"
        onSubmit={(value) => api("POST /session", { body: { invitation: code, name: value("name") } }).then(onEnter)}
      >
        <Field label="Your name">
          <input name="name" autocomplete="name" maxLength={80} required />
        </Field>
      </Form>
    </Door>
  );
}
