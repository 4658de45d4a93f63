import type { LiveEvent } from "../../src/channels/web/live-events.ts";
import type { Timeline } from "../../src/http/api/contract/chat.ts";

/** Covers what sends no event, such as a sub-agent's work, and an event that was lost. */
const BUSY_POLL_MS = 3000;
const PING_MS = 30_000;
/** A step stores its text just after it clears its preview, which stays up meanwhile so that nothing blinks. */
const STORED_AFTER_MS = 200;
const VOID_AFTER_MS = 1500;
const LONGEST_PAUSE_MS = 30_000;

export type Preview = Extract<LiveEvent, { type: "text" | "status" }>;

export interface FeedState extends Omit<Timeline, "more"> {
  preview?: Preview;
  /** Why the latest read failed. Reading goes on. */
  problem?: unknown;
  isLoaded: boolean;
}

export interface Socket {
  send(data: string): void;
  close(): void;
  addEventListener(type: "open" | "close", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
}

export interface FeedSource {
  read(page: { before?: number; after?: number }): Promise<Timeline>;
  connect(): Socket;
}

export const EMPTY_FEED: FeedState = {
  items: [],
  after: 0,
  waiting: [],
  turn: null,
  openQuestions: [],
  isLoaded: false,
};

export const isBusy = ({ turn, waiting }: FeedState): boolean => turn !== null || waiting.length > 0;

/** Whether a choice's buttons still work. */
export const isOpen = ({ question }: { question?: string }, openQuestions: string[]): boolean =>
  question === undefined || openQuestions.includes(question);

const pauseAfter = (failures: number): number => Math.min(LONGEST_PAUSE_MS, 250 * 2 ** failures);

/**
 * Follows one conversation, for the browser and the terminal. Items come only from the timeline, by a cursor,
 * so none is lost or repeated whatever happens to the socket, whose events say when to read and what to preview.
 */
export class Feed {
  state = EMPTY_FEED;
  private readonly source: FeedSource;
  private readonly onChange: (state: FeedState) => void;
  private readonly timers = new Map<string, ReturnType<typeof setTimeout>>();
  private socket?: Socket;
  private reading: Promise<void> = Promise.resolve();
  private queued?: Promise<void>;
  private failedReads = 0;
  private clearedStep?: string;
  private isClosed = false;

  constructor(source: FeedSource, onChange: (state: FeedState) => void) {
    this.source = source;
    this.onChange = onChange;
    this.connect(0);
    void this.refresh();
  }

  /** Resolves after a read that began later than this call. */
  refresh(): Promise<void> {
    this.queued ??= this.reading.then(() => {
      this.queued = undefined;
      return this.readNew();
    });
    this.reading = this.queued;
    return this.queued;
  }

  async readOlder(): Promise<void> {
    const { before } = this.state;
    const page = await this.source.read({ before });
    if (before === this.state.before) this.update({ items: [...page.items, ...this.state.items], before: page.before });
  }

  close(): void {
    this.isClosed = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.socket?.close();
  }

  private async readNew(): Promise<void> {
    if (this.isClosed) return;
    const { isLoaded, after, preview } = this.state;
    try {
      const { more, before, ...page } = await this.source.read(isLoaded ? { after } : {});
      const isStored = preview?.step === this.clearedStep && page.items.some(({ type }) => type === "assistant");
      if (preview && (isStored || preview.turn !== page.turn)) this.voidPreview(preview.step);
      this.failedReads = 0;
      const items = page.items.length > 0 ? [...this.state.items, ...page.items] : this.state.items;
      this.update({ ...page, items, isLoaded: true, problem: undefined, ...(!isLoaded && { before }) });
      if (more) return this.readNew();
      if (isBusy(this.state) && page.openQuestions.length === 0) this.later("read", BUSY_POLL_MS, () => this.refresh());
    } catch (problem) {
      this.update({ problem });
      this.later("read", pauseAfter(++this.failedReads), () => this.refresh());
    }
  }

  private connect(failures: number): void {
    const socket = this.source.connect();
    this.socket = socket;
    const reconnect = (): void => {
      if (this.socket !== socket) return;
      this.socket = undefined;
      socket.close();
      this.later("socket", pauseAfter(failures), () => this.connect(failures + 1));
      void this.refresh();
    };
    const keepAlive = (): void =>
      this.later("socket", PING_MS, () => {
        socket.send("ping");
        this.later("socket", PING_MS, reconnect);
      });
    socket.addEventListener("close", reconnect);
    socket.addEventListener("open", () => {
      keepAlive();
      void this.refresh();
    });
    socket.addEventListener("message", ({ data }) => {
      if (this.socket !== socket) return;
      failures = 0;
      keepAlive();
      if (data !== "pong") this.hear(JSON.parse(String(data)) as LiveEvent);
    });
  }

  private hear(event: LiveEvent): void {
    if (event.type === "changed") {
      void this.refresh();
    } else if (event.type === "clear") {
      this.clearedStep = event.step;
      this.later("read", STORED_AFTER_MS, () => this.refresh());
      this.later("void", VOID_AFTER_MS, () => {
        this.voidPreview(event.step);
        this.update({});
      });
    } else if (event.step !== this.clearedStep) {
      const isNewStep = event.step !== this.state.preview?.step;
      this.update({ preview: event });
      if (isNewStep) void this.refresh();
    }
  }

  private voidPreview(step: string): void {
    if (this.state.preview?.step !== step) return;
    this.clearedStep = step;
    this.state = { ...this.state, preview: undefined };
  }

  private later(name: string, delayMs: number, work: () => unknown): void {
    clearTimeout(this.timers.get(name));
    if (!this.isClosed) this.timers.set(name, setTimeout(work, delayMs));
  }

  private update(change: Partial<FeedState>): void {
    this.state = { ...this.state, ...change };
    if (!this.isClosed) this.onChange(this.state);
  }
}
