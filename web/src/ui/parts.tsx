import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Action, type Loading, useAction } from "./hooks.ts";

export function Problem({ error, children }: { error: unknown; children?: ComponentChildren }): VNode | null {
  if (!error) return null;
  return (
    <div class="problem" role="alert">
      <span>{error instanceof Error ? error.message : String(error)}</span>
      {children}
    </div>
  );
}

export function Loaded<Data>({ of, children }: { of: Loading<Data>; children(data: Data): ComponentChildren }): VNode {
  return (
    <>
      <Problem error={of.error}>
        <button type="button" onClick={of.reload}>
          Try again
        </button>
      </Problem>
      {of.data === undefined ? !of.error && <p class="loading">Loading…</p> : children(of.data)}
    </>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

interface BlockProps {
  title: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

function Heading({ level: Level, title, about, actions }: BlockProps & { level: "h1" | "h2" }): VNode {
  return (
    <div class="heading">
      <div>
        <Level>{title}</Level>
        {about && <p class="muted">{about}</p>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

export function Page({ children, ...heading }: BlockProps): VNode {
  return (
    <div class="page">
      <Heading level="h1" {...heading} />
      {children}
    </div>
  );
}

export function Section({ children, ...heading }: BlockProps): VNode {
  return (
    <section>
      <Heading level="h2" {...heading} />
      {children}
    </section>
  );
}

export function Field({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

interface FormProps {
  submit: string;
  /** Gets the value of each named field. The form is emptied once this succeeds. */
  onSubmit(value: (name: string) => string): Promise<unknown>;
  children?: ComponentChildren;
}

export function Form({ submit, onSubmit, children }: FormProps): VNode {
  const action = useAction();
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        const data = new FormData(form);
        void action.run(async () => {
          await onSubmit((name) => String(data.get(name) ?? ""));
          form.reset();
        });
      }}
    >
      {children}
      <button type="submit" class="primary" disabled={action.isRunning}>
        {submit}
      </button>
      <Problem error={action.error} />
    </form>
  );
}

interface ActionButtonProps {
  action: Action;
  work(): Promise<unknown>;
  /** Asked first, for what cannot be undone. */
  question?: string;
  isPrimary?: boolean;
  children: ComponentChildren;
}

export function ActionButton({ action, work, question, isPrimary, children }: ActionButtonProps): VNode {
  return (
    <button
      type="button"
      class={question ? "danger" : isPrimary ? "primary" : undefined}
      disabled={action.isRunning}
      onClick={() => (!question || confirm(question)) && action.run(work)}
    >
      {children}
    </button>
  );
}

export function CopyButton({ text }: { text: string }): VNode {
  const [label, setLabel] = useState("Copy");
  async function copy(): Promise<void> {
    setLabel(
      await navigator.clipboard.writeText(text).then(
        () => "Copied",
        () => "Not allowed",
      ),
    );
    setTimeout(() => setLabel("Copy"), 1500);
  }
  return (
    <button type="button" class="quiet" onClick={copy}>
      {label}
    </button>
  );
}

/** Something that the server shows only once. */
export function Secret({ note, value }: { note: string; value: string }): VNode {
  return (
    <div class="secret" role="status">
      <p>{note}</p>
      <div class="row">
        <code>{value}</code>
        <CopyButton text={value} />
      </div>
    </div>
  );
}

/** A box that scrolls sideways, which a keyboard must be able to do too. */
export function Scroller({ children }: { children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: arrow keys scroll only what has focus
    <div class="scroller" tabIndex={0}>
      {children}
    </div>
  );
}

interface TableProps<Row> {
  rows: Row[];
  columns: Record<string, (row: Row) => ComponentChildren>;
  empty: string;
}

export function Table<Row>({ rows, columns, empty }: TableProps<Row>): VNode {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="card">
      <Scroller>
        <table>
          <thead>
            <tr>
              {Object.keys(columns).map((name) => (
                <th>{name === "Actions" ? <span class="unseen">{name}</span> : name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr>
                {Object.entries(columns).map(([name, cell]) => (
                  <td data-label={name} class={name === "Actions" ? "actions" : undefined}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </div>
  );
}

export function FilePicker(props: { onPick(files: File[]): void; label?: string; children: ComponentChildren }): VNode {
  return (
    <label class={props.label ? "button quiet square" : "button"}>
      {props.children}
      <input
        type="file"
        class="unseen"
        multiple
        aria-label={props.label}
        onChange={({ currentTarget: input }) => {
          props.onPick([...(input.files ?? [])]);
          input.value = "";
        }}
      />
    </label>
  );
}

export function Pager<Cursor>(props: { at?: Cursor; next?: Cursor; onGo(cursor?: Cursor): void }): VNode | null {
  const { at, next, onGo } = props;
  if (at === undefined && next === undefined) return null;
  return (
    <div class="row">
      <button type="button" disabled={at === undefined} onClick={() => onGo(undefined)}>
        First page
      </button>
      <button type="button" disabled={next === undefined} onClick={() => onGo(next)}>
        Next page
      </button>
    </div>
  );
}
