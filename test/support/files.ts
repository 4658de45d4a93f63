import { call } from "./model/index.ts";
import { signInFromTelegram } from "./web.ts";

export const read = (path, range) => call("read", { path, ...range });
export const write = (path, content) => call("write", { path, content });
export const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
export const bash = (command, timeout) => call("bash", { command, timeout });

/** A new person, whose workspace holds `files`. Bytes go in and out through the web app's API, and tools run in Telegram. */
export async function newWorkspace(app, files = {}) {
  const web = await signInFromTelegram(app);
  const address = (path) => `/file?${new URLSearchParams({ path })}`;
  const workspace = {
    web,
    chat: web.chatId,
    id: `telegram:${web.chatId}`,
    put: (path, content) => web.json("PUT", address(path), new Blob([content])),
    async bytes(path) {
      const response = await web.call("GET", address(path));
      return response.ok ? Buffer.from(await response.arrayBuffer()) : undefined;
    },
    text: async (path) => (await workspace.bytes(path))?.toString(),
    paths: async () =>
      (await app.sql("SELECT path FROM files WHERE workspace_id = ? ORDER BY path", workspace.id)).map(
        ({ path }) => path,
      ),
    /** What the model is shown for each call. An error begins with "Error: ". */
    run: async (...calls) =>
      (await app.tools(workspace.chat, ...calls)).map(({ isError, text }) => (isError ? `Error: ${text}` : text)),
  };
  await Promise.all(Object.entries(files).map(([path, content]) => workspace.put(path, content)));
  return workspace;
}

/** What the storage meter counts while `work` runs, and what `work` returns. */
export async function metered(app, work) {
  const before = await app.meter();
  const result = await work();
  const after = await app.meter();
  const counts = ["d1", "r2", "r2Writes", "rowsRead"].map((name) => [name, after[name] - before[name]]);
  return { result, ...Object.fromEntries(counts) };
}
