import type { Services } from "../services.ts";
import { endpointOf, isPublicHost } from "./addresses.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** An address was refused or could not be reached. The message is fit for a model or a person. */
export class NetworkError extends Error {
  override name = "NetworkError";
}

export type GuardedFetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/**
 * A `fetch` for addresses that a model or a user chose. It follows redirects for GET alone, checking
 * each hop, and sends `Authorization` only to the first origin.
 *
 * What a name resolves to is left to the network, since a look-up made here could differ from the
 * one that the connection uses. Cloudflare's reaches no private address, and nor does `PUBLIC_NETWORK`.
 */
export function guardedFetch({ config, bindings }: Pick<Services, "config" | "bindings">): GuardedFetch {
  const { PUBLIC_NETWORK } = bindings;

  async function request(url: URL, init: RequestInit): Promise<Response> {
    const isAllowed = config.WEB_FETCH_ALLOW_HOSTS.includes(endpointOf(url));
    if (!isAllowed && !isPublicHost(url))
      throw new NetworkError(`Refused: ${url.host} is a private, loopback or link-local address.`);
    try {
      return await (isAllowed || !PUBLIC_NETWORK ? fetch(url, init) : PUBLIC_NETWORK.fetch(url, init));
    } catch {
      init.signal?.throwIfAborted();
      throw new NetworkError(`Could not connect to ${url.host}. It may not exist, be down, or not be public.`);
    }
  }

  return async (address, init = {}) => {
    const headers = new Headers(init.headers);
    let url = parseAddress(address);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const response = await request(url, { ...init, headers, redirect: "manual" });
      const location = REDIRECTS.includes(response.status) && response.headers.get("Location");
      if (!location || (init.method ?? "GET") !== "GET") return response;
      await response.body?.cancel();
      const next = parseAddress(location, url);
      if (next.origin !== url.origin) headers.delete("Authorization");
      url = next;
    }
    throw new NetworkError(`Gave up after ${MAX_REDIRECTS} redirects.`);
  };
}

function parseAddress(address: string | URL, base?: URL): URL {
  const url = URL.parse(String(address), base?.href);
  const subject = base ? "The redirect's target" : "The address";
  if (!url || !/^https?:$/.test(url.protocol))
    throw new NetworkError(`${subject} must be a full URL that starts with http:// or https://.`);
  if (url.username || url.password) throw new NetworkError(`${subject} must not hold a user name or password.`);
  return url;
}
