import { until } from "./wait.ts";

/** A caller of `/api/v1` that sends what the web app's own page would. */
export function clientOf(app, headers) {
  const call = (method, path, body, more) => {
    const isBytes = body instanceof Blob;
    return app.fetch(`/api/v1${path}`, {
      method,
      headers: { Origin: app.url, ...headers, ...more },
      body: isBytes || body === undefined ? body : JSON.stringify(body),
    });
  };
  const json = async (...request) => {
    const response = await call(...request);
    if (!response.ok) throw new Error(`${request[1]} answered ${response.status}: ${await response.text()}`);
    return response.json();
  };
  const status = async (...request) => (await call(...request)).status;
  return {
    headers,
    call,
    json,
    status,
    /** Says something, and returns the timeline once the agent is done or has a question. */
    async say(id, text, files) {
      await json("POST", `/conversations/${id}/messages`, { text, files });
      return until(async () => {
        const timeline = await json("GET", `/conversations/${id}/timeline`);
        return (timeline.openQuestions.length > 0 || (!timeline.turn && timeline.waiting.length === 0)) && timeline;
      }, "the turn to end");
    },
    /** Resolves once the socket has opened or been refused. */
    async listen(query = "", more) {
      const socket = new WebSocket(`${app.url.replace("http", "ws")}/api/v1/events${query}`, {
        headers: { Origin: app.url, ...headers, ...more },
      });
      const heard = { socket, events: [], closedWith: undefined };
      socket.onmessage = ({ data }) => heard.events.push(data === "pong" ? data : JSON.parse(data));
      socket.onclose = ({ code }) => Object.assign(heard, { closedWith: code });
      heard.opened = await new Promise((resolve) => {
        socket.onopen = () => resolve(true);
        socket.onerror = () => resolve(false);
      });
      return heard;
    },
  };
}

export const bearer = (app, token) => clientOf(app, { Authorization: `Bearer ${token}` });

export async function signIn(app, proof) {
  const response = await clientOf(app).call("POST", "/session", proof);
  if (!response.ok) throw new Error(`Signing in answered ${response.status}: ${await response.text()}`);
  const [cookie] = response.headers.getSetCookie();
  return { ...clientOf(app, { Cookie: cookie.split(";")[0] }), cookie };
}

/** Asks the bot for a sign-in link, as a Telegram user does. */
export async function askForLink(app, chatId) {
  await app.ask(chatId, "/web");
  const [url, code] = /http[^"\\]+#\/sign-in\/(\w+)/.exec(JSON.stringify(app.telegram.messagesIn(chatId).at(-1)));
  return { url, code };
}

export async function signInFromTelegram(app) {
  const chatId = app.newChat();
  return { ...(await signIn(app, { link: (await askForLink(app, chatId)).code })), chatId };
}
