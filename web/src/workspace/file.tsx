import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError, api, urlOf } from "../api.ts";
import { formatBytes, formatTime } from "../format.ts";
import { useAction, useDraft, useLoad } from "../ui/hooks.ts";
import { Code, Markdown } from "../ui/markdown.tsx";
import { ActionButton, Empty, Loaded, Problem } from "../ui/parts.tsx";

interface EditorProps {
  path: string;
  text: string;
  version: string;
  onClose(): void;
}

function Editor({ path, text, version, onClose }: EditorProps): VNode {
  const [draft, setDraft, dropDraft] = useDraft(`${version}:${path}`, text);
  const saving = useAction(close);
  const isChanged = draft !== text;
  useEffect(() => {
    const warn = (event: Event): unknown => isChanged && event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [isChanged]);
  function close(): void {
    dropDraft();
    onClose();
  }
  // A text area turns every line ending into LF.
  const edited = text.includes("\r\n") ? draft.replace(/\r?\n/g, "\r\n") : draft;
  return (
    <>
      <textarea
        class="editor"
        aria-label={`Contents of ${path}`}
        spellcheck={false}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <Problem error={saving.error} />
      <div class="row">
        <ActionButton
          isPrimary
          action={saving}
          work={() => api("PUT /file", { query: { path, version }, body: new Blob([edited]) })}
        >
          Save
        </ActionButton>
        <button type="button" onClick={close}>
          Cancel
        </button>
      </div>
    </>
  );
}

interface FileViewProps {
  path: string;
  /** Shown if there is no such file, which can then be written. */
  ifMissing: string;
  onDeleted?(): void;
}

export function FileView({ path, ifMissing, onDeleted }: FileViewProps): VNode {
  const loading = useLoad(() =>
    api("GET /file/text", { query: { path } }).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 404) return null;
      throw error;
    }),
  );
  const [isEditing, setEditing] = useState(false);
  const deleting = useAction(onDeleted ?? loading.reload);
  const href = urlOf("GET /file", { query: { path } });
  const stopEditing = (): void => {
    setEditing(false);
    loading.reload();
  };
  return (
    <Loaded of={loading}>
      {(file) =>
        isEditing ? (
          <Editor
            key={file?.version}
            path={path}
            text={file?.text ?? ""}
            version={file?.version ?? "none"}
            onClose={stopEditing}
          />
        ) : (
          <>
            {!file ? (
              <Empty>{ifMissing}</Empty>
            ) : file.isImage ? (
              <img class="picture" src={href} alt={path} />
            ) : file.text === undefined ? (
              <Empty>This file is large or is not text, so it can only be downloaded.</Empty>
            ) : /\.md$/i.test(path) ? (
              <div class="card padded">
                <Markdown text={file.text.replace(/^\ufeff/, "")} />
              </div>
            ) : (
              <Code text={file.text} />
            )}
            <Problem error={deleting.error} />
            <div class="row">
              {(!file || file.isEditable) && (
                <button type="button" onClick={() => setEditing(true)}>
                  {file ? "Edit" : "Write it"}
                </button>
              )}
              {file && (
                <>
                  <a class="button" href={href} download={path.split("/").at(-1)}>
                    Download
                  </a>
                  <ActionButton
                    action={deleting}
                    question={`Delete ${path}?`}
                    work={() => api("DELETE /file", { query: { path } })}
                  >
                    Delete
                  </ActionButton>
                  <small class="muted">
                    {formatBytes(file.size)} · {formatTime(file.updatedAt)}
                    {file.text !== undefined && !file.isEditable && " · Not UTF-8, so it cannot be edited here"}
                  </small>
                </>
              )}
            </div>
          </>
        )
      }
    </Loaded>
  );
}
