import { useEffect, useState } from "preact/hooks";

/** Routes live in the fragment, which no server, log or link preview ever sees. */
export const hrefOf = (...segments: (string | number)[]): string => `#/${segments.map(encodeURIComponent).join("/")}`;

export const fileHref = (path: string): string => hrefOf("files", ...path.split("/"));

export function go(href: string, { replace = false } = {}): void {
  if (replace) location.replace(href);
  else location.assign(href);
}

function currentRoute(): string[] {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return ["not-found"];
  }
}

export function useRoute(): string[] {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** Loads the app afresh, which leaves nothing of one person for the next, and no code in the history. */
export function startOver(): void {
  sessionStorage.clear();
  history.replaceState(null, "", "/");
  location.reload();
}
