import { type Dispatch, type StateUpdater, useEffect, useLayoutEffect, useState } from "preact/hooks";

/** Browsers give a tab about 5 MB of storage. */
const MAX_KEPT_CHARS = 200_000;

export interface Loading<Data> {
  data?: Data;
  error?: unknown;
  reload(): void;
}

/** Loads on mount and whenever `inputs` change. What was loaded stays up until its successor arrives. */
export function useLoad<Data>(load: () => Promise<Data>, inputs: unknown[] = []): Loading<Data> {
  const [state, setState] = useState<{ data?: Data; error?: unknown }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    load().then(
      (data) => isCurrent && setState({ data }),
      (error: unknown) => isCurrent && setState(({ data }) => ({ data, error })),
    );
    return () => {
      isCurrent = false;
    };
  }, [round, ...inputs]);
  return { ...state, reload: () => setRound((count) => count + 1) };
}

export interface Action {
  isRunning: boolean;
  error?: unknown;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that a person sets off, with whether it is under way and why it failed. */
export function useAction(onDone?: () => void): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isRunning: false });
  return {
    ...state,
    async run(work) {
      setState({ isRunning: true });
      try {
        await work();
        setState({ isRunning: false });
        onDone?.();
      } catch (error) {
        setState({ isRunning: false, error });
      }
    },
  };
}

/** Text being written, which outlives a reload or a visit to another page. */
export function useDraft(
  name: string,
  original = "",
): [draft: string, set: Dispatch<StateUpdater<string>>, drop: () => void] {
  const key = `draft:${name}`;
  const [draft, setDraft] = useState(() => sessionStorage.getItem(key) ?? original);
  useLayoutEffect(() => {
    if (draft === original) sessionStorage.removeItem(key);
    else if (draft.length <= MAX_KEPT_CHARS) sessionStorage.setItem(key, draft);
  }, [draft]);
  return [draft, setDraft, () => sessionStorage.removeItem(key)];
}
