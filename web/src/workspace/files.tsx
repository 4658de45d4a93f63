import type { VNode } from "preact";
import type { FileEntry } from "../../../src/http/api/contract/files.ts";
import { ApiError, api } from "../api.ts";
import { formatBytes, formatTime } from "../format.ts";
import { fileHref, go, hrefOf } from "../router.ts";
import { useAction, useLoad } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { FilePicker, Loaded, Page, Problem, Table } from "../ui/parts.tsx";
import { FileView } from "./file.tsx";

interface Child extends Omit<FileEntry, "version"> {
  name: string;
  isFolder: boolean;
}

/** What a directory itself holds, folders first. A folder sums up all that lies below it. */
function childrenOf(prefix: string, files: FileEntry[]): Child[] {
  const groups = Map.groupBy(files, ({ path }) => path.slice(prefix.length).split("/")[0] ?? "");
  const children = [...groups].map(([name, below]) => ({
    name,
    path: prefix + name,
    isFolder: below[0]?.path !== prefix + name,
    size: below.reduce((sum, { size }) => sum + size, 0),
    updatedAt: below.reduce((latest, { updatedAt }) => Math.max(latest, updatedAt), 0),
  }));
  return children.sort((a, b) => Number(b.isFolder) - Number(a.isFolder) || a.name.localeCompare(b.name));
}

export function FileTable({
  directory,
  files,
  empty,
}: {
  directory: string;
  files: FileEntry[];
  empty: string;
}): VNode {
  return (
    <Table
      rows={childrenOf(directory && `${directory}/`, files)}
      empty={empty}
      columns={{
        Name: ({ name, path, isFolder }) => (
          <a class="named" href={fileHref(path)}>
            <Icon name={isFolder ? "folder" : "file"} />
            {name}
          </a>
        ),
        Size: ({ size }) => formatBytes(size),
        Changed: ({ updatedAt }) => formatTime(updatedAt),
      }}
    />
  );
}

async function upload(path: string, body: File): Promise<void> {
  await api("PUT /file", { query: { path, version: "none" }, body }).catch(async (error: unknown) => {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
    if (confirm(`Replace ${path}?`)) await api("PUT /file", { query: { path }, body });
  });
}

export function Files({ segments }: { segments: string[] }): VNode {
  const path = segments.join("/");
  const listing = useLoad(() => api("GET /files", { query: { directory: path } }));
  const uploading = useAction();
  const isFolder = !path || !!listing.data?.files.length;
  const trail = ["Files", ...segments].map((name, depth) =>
    depth === segments.length ? name : [<a href={hrefOf("files", ...segments.slice(0, depth))}>{name}</a>, " / "],
  );
  function create(): void {
    const name = prompt("Name of the new file, such as notes/ideas.md");
    if (name) go(fileHref([...segments, name].join("/")));
  }
  async function uploadAll(files: File[]): Promise<void> {
    for (const file of files) await upload([...segments, file.name].join("/"), file).then(listing.reload);
  }
  return (
    <Page
      title={trail}
      about={!path && "Your workspace. The assistant reads and writes the same files."}
      actions={
        isFolder && (
          <>
            <button type="button" onClick={create}>
              New file
            </button>
            <FilePicker onPick={(files) => uploading.run(() => uploadAll(files))}>
              {uploading.isRunning ? "Uploading…" : "Upload"}
            </FilePicker>
          </>
        )
      }
    >
      <Problem error={uploading.error} />
      <Loaded of={listing}>
        {({ files }) =>
          isFolder ? (
            <FileTable directory={path} files={files} empty="No files yet." />
          ) : (
            <FileView path={path} ifMissing="There is no such file yet." onDeleted={() => go(hrefOf("files"))} />
          )
        }
      </Loaded>
    </Page>
  );
}
