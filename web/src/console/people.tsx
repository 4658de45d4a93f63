import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Answer, api } from "../api.ts";
import { formatCount, formatTime, formatUsd } from "../format.ts";
import { useAction, useLoad } from "../ui/hooks.ts";
import { ActionButton, Field, Form, Loaded, Pager, Problem, Secret, Section, Table } from "../ui/parts.tsx";

type Account = Answer<"PATCH /admin/accounts/:id">;
type Role = Account["role"];

const LINK_NAMES = { web: "For the web app", telegram: "For Telegram", slack: "For Slack" };

function RoleField({ roles, chosen }: { roles: Role[]; chosen?: Role }): VNode {
  return (
    <Field label="Role">
      <select name="role">
        {roles.map((role) => (
          <option key={role} selected={role === chosen}>
            {role}
          </option>
        ))}
      </select>
    </Field>
  );
}

function AccountForm({ account, onClose }: { account: Account; onClose(): void }): VNode {
  const trialEnd = account.trialEndsAt === null ? "" : new Date(account.trialEndsAt).toISOString().slice(0, 10);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.querySelector("select")?.focus(), []);
  async function save(value: (name: string) => string): Promise<void> {
    const limit = (name: string): number | null => (value(name) === "" ? null : Number(value(name)));
    const body = {
      // Naming a role grants it for good, so one that was left alone is not sent.
      role: value("role") === account.role ? undefined : (value("role") as Role),
      dailyMessages: limit("messages"),
      dailyUsd: limit("usd"),
      trialEndsAt: ["", trialEnd].includes(value("end")) ? undefined : Date.parse(`${value("end")}T23:59:59Z`),
    };
    await api("PATCH /admin/accounts/:id", { params: { id: account.id }, body });
    onClose();
  }
  return (
    <div class="card padded tile" ref={box}>
      <div class="spread">
        <h3>{account.name ?? account.id}</h3>
        <button type="button" class="quiet" onClick={onClose}>
          Cancel
        </button>
      </div>
      <Form submit="Save" onSubmit={save}>
        <RoleField roles={["trial", "member", "owner"]} chosen={account.role} />
        <Field label="Messages a day">
          <input
            name="messages"
            type="number"
            min={0}
            placeholder="As the role"
            defaultValue={account.dailyMessages ?? ""}
          />
        </Field>
        <Field label="Dollars a day">
          <input
            name="usd"
            type="number"
            min={0}
            step="any"
            placeholder="As the role"
            defaultValue={account.dailyUsd ?? ""}
          />
        </Field>
        {account.role === "trial" && (
          <Field label="Last day of the trial">
            <input name="end" type="date" defaultValue={trialEnd} />
          </Field>
        )}
      </Form>
    </div>
  );
}

function Accounts(): VNode {
  const [after, setAfter] = useState<string>();
  const [edited, setEdited] = useState<Account>();
  const loading = useLoad(() => api("GET /admin/accounts", { query: { after, limit: 25 } }), [after]);
  const action = useAction(loading.reload);
  function closeForm(): void {
    setEdited(undefined);
    loading.reload();
  }
  return (
    <Section title="Accounts">
      <Problem error={action.error} />
      <Loaded of={loading}>
        {({ accounts, next }) => (
          <>
            <Table
              rows={accounts}
              empty="Nobody has written yet."
              columns={{
                Account: ({ id, name }) => [name && <div>{name}</div>, <small class="muted">{id}</small>],
                Role: ({ role, blocked }) => (
                  <span class={blocked ? "badge failed" : "badge"}>{blocked ? "blocked" : role}</span>
                ),
                "Messages today": ({ messagesToday }) => formatCount(messagesToday),
                Today: ({ usdToday }) => formatUsd(usdToday),
                "This month": ({ usdThisMonth }) => formatUsd(usdThisMonth),
                Actions: (account) => [
                  <button type="button" onClick={() => setEdited(account)}>
                    Change
                  </button>,
                  account.role !== "owner" && (
                    <ActionButton
                      action={action}
                      question={account.blocked ? undefined : `Block ${account.name ?? account.id}?`}
                      work={() =>
                        api("PATCH /admin/accounts/:id", {
                          params: { id: account.id },
                          body: { blocked: !account.blocked },
                        })
                      }
                    >
                      {account.blocked ? "Unblock" : "Block"}
                    </ActionButton>
                  ),
                ],
              }}
            />
            {edited && <AccountForm key={edited.id} account={edited} onClose={closeForm} />}
            <Pager at={after} next={next} onGo={setAfter} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function Invitations(): VNode {
  const loading = useLoad(() => api("GET /admin/invitations"));
  const [links, setLinks] = useState<Record<string, string | undefined>>({});
  const action = useAction(loading.reload);
  async function invite(value: (name: string) => string): Promise<void> {
    const body = { role: value("role") as "member" | "owner", note: value("note") || undefined };
    setLinks((await api("POST /admin/invitations", { body })).links);
    loading.reload();
  }
  return (
    <Section title="Invitations" about="Each admits one person, through any one of its links.">
      <Form submit="Invite" onSubmit={invite}>
        <Field label="Who it is for">
          <input name="note" maxLength={200} />
        </Field>
        <RoleField roles={["member", "owner"]} />
      </Form>
      {Object.entries(LINK_NAMES).map(
        ([channel, note]) => links[channel] && <Secret key={channel} note={note} value={links[channel]} />,
      )}
      <Problem error={action.error} />
      <Loaded of={loading}>
        {({ invitations }) => (
          <Table
            rows={invitations}
            empty="No invitations yet."
            columns={{
              For: ({ note }) => note ?? "–",
              Role: ({ role }) => role,
              Status: ({ status, usedBy, expiresAt }) => [
                <span class="badge">{status}</span>,
                <small class="muted"> {usedBy ?? (status === "open" && `until ${formatTime(expiresAt)}`)}</small>,
              ],
              Actions: ({ id, status }) =>
                (status === "open" || status === "used") && (
                  <ActionButton
                    action={action}
                    question="Revoke this invitation, and any access that it gave?"
                    work={() => api("DELETE /admin/invitations/:id", { params: { id } })}
                  >
                    Revoke
                  </ActionButton>
                ),
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function People(): VNode {
  return (
    <>
      <Accounts />
      <Invitations />
    </>
  );
}
