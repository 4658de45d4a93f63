import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Me } from "../../../src/http/api/contract/session.ts";
import { api } from "../api.ts";
import { useAction, useDraft } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { FilePicker, Problem } from "../ui/parts.tsx";

export interface Message {
  text: string;
  files?: string[];
  /** Stays the same when a failed send is tried again, in case the first did arrive. */
  key?: string;
}

interface ComposerProps {
  conversation: string;
  commands: Me["commands"];
  problem: unknown;
  onSend(message: Message): Promise<void>;
  /** Present while there is something to stop. */
  onStop?(): void;
}

export function Composer({ conversation, commands, problem, onSend, onStop }: ComposerProps): VNode {
  const [text, setText] = useDraft(conversation);
  const [files, setFiles] = useState<string[]>([]);
  const unconfirmed = useRef<Message>(undefined);
  const input = useRef<HTMLTextAreaElement>(null);
  const sending = useAction();
  const uploading = useAction();
  const canSend = (text.trim() !== "" || files.length > 0) && !uploading.isRunning;
  const matches = /^\/\w*$/.test(text) ? commands.filter(({ name }) => name.startsWith(text.slice(1))) : [];

  useEffect(() => {
    if (matchMedia("(pointer: fine)").matches) input.current?.focus();
  }, []);

  function send(): void {
    if (!canSend) return;
    const key = unconfirmed.current?.text === text ? unconfirmed.current.key : crypto.randomUUID();
    unconfirmed.current = undefined;
    setText("");
    setFiles([]);
    void sending.run(() =>
      onSend({ text, files, key }).catch((error: unknown) => {
        unconfirmed.current = { text, key };
        setText((typed) => (typed ? `${text}\n${typed}` : text));
        setFiles((added) => [...files, ...added]);
        throw error;
      }),
    );
  }

  function attach(picked: File[]): void {
    void uploading.run(async () => {
      for (const file of picked) {
        const { path } = await api("POST /uploads", { query: { name: file.name }, body: file });
        setFiles((paths) => [...paths, path]);
      }
    });
  }

  function attachFrom(event: Event, transfer: DataTransfer | null): void {
    if (!transfer?.files.length) return;
    event.preventDefault();
    attach([...transfer.files]);
  }

  return (
    <form
      class="composer"
      onSubmit={(event) => {
        event.preventDefault();
        send();
      }}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attachFrom(event, event.dataTransfer)}
    >
      <Problem error={problem ?? sending.error ?? uploading.error} />
      {matches.length > 0 && (
        <div class="commands card">
          {matches.map(({ name, description }) => (
            <button
              type="button"
              class="quiet"
              key={name}
              onClick={() => {
                setText(`/${name} `);
                input.current?.focus();
              }}
            >
              <code>/{name}</code> <span class="muted">{description}</span>
            </button>
          ))}
        </div>
      )}
      {(files.length > 0 || uploading.isRunning) && (
        <div class="row">
          {files.map((path) => (
            <button
              type="button"
              key={path}
              aria-label={`Detach ${path}`}
              onClick={() => setFiles(files.filter((other) => other !== path))}
            >
              {path.split("/").at(-1)} <Icon name="close" />
            </button>
          ))}
          {uploading.isRunning && <span class="working">Uploading</span>}
        </div>
      )}
      <div class="composer-box">
        <FilePicker label="Attach files" onPick={attach}>
          <Icon name="attach" />
        </FilePicker>
        <textarea
          ref={input}
          rows={1}
          aria-label="Message"
          placeholder={onStop ? "Add to what you asked…" : "Message, or / for commands"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onPaste={(event) => event.clipboardData?.getData("text") || attachFrom(event, event.clipboardData)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            send();
          }}
        />
        {onStop && (
          <button type="button" class="square" aria-label="Stop" onClick={onStop}>
            <Icon name="stop" />
          </button>
        )}
        <button type="submit" class="primary square" aria-label="Send" disabled={!canSend}>
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}
