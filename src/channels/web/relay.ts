import { DurableObject } from "cloudflare:workers";

/** What the relay knows of one socket. */
export interface Listener {
  credential: string;
  since: number;

  /** Absent for a socket that follows all of its person's conversations. */
  conversation?: string;
}

const MAX_SOCKETS = 32;
/** A credential can end without a word to the relay, so an older socket must show its own again to hear more. */
const LONGEST_LIFE_MS = 15 * 60_000;
const CHECK_CREDENTIAL = 4401;
const TOO_MANY = 4429;

/** Passes one person's live events to their open sockets. It stores nothing, and hibernates between events. */
export class Relay extends DurableObject {
  constructor(state: DurableObjectState, env: Cloudflare.Env) {
    super(state, env);
    // The runtime answers these itself, so a client that keeps its socket alive wakes nothing.
    state.setWebSocketAutoResponse(new WebSocketRequestResponsePair("ping", "pong"));
  }

  override fetch(request: Request): Response {
    const listener = JSON.parse(new URL(request.url).searchParams.get("listener") ?? "") as Listener;
    const oldestFirst = this.listeners().sort((a, b) => a.since - b.since);
    for (const { socket } of oldestFirst.slice(0, 1 - MAX_SOCKETS)) socket.close(TOO_MANY, "Too many sockets");
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    server.serializeAttachment(listener);
    return new Response(null, { status: 101, webSocket: client });
  }

  /** Returns how many sockets got the event. */
  publish(conversation: string, event: string): number {
    this.close(({ since }) => since < Date.now() - LONGEST_LIFE_MS);
    const audience = this.listeners().filter((listener) => (listener.conversation ?? conversation) === conversation);
    for (const { socket } of audience) socket.send(event);
    return audience.length;
  }

  disconnect(credential: string): void {
    this.close((listener) => listener.credential === credential);
  }

  override webSocketMessage(socket: WebSocket): void {
    socket.close(1003, 'This socket takes only "ping"');
  }

  /** Unanswered, a client that leaves waits until this object hibernates. */
  override webSocketClose(socket: WebSocket): void {
    socket.close(1000);
  }

  private close(isOver: (listener: Listener) => boolean): void {
    for (const { socket } of this.listeners().filter(isOver)) socket.close(CHECK_CREDENTIAL, "Connect again");
  }

  private listeners(): (Listener & { socket: WebSocket })[] {
    return this.ctx
      .getWebSockets()
      .filter((socket) => socket.readyState === WebSocket.OPEN)
      .map((socket) => ({ ...(socket.deserializeAttachment() as Listener), socket }));
  }
}
