import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { Hono } from "hono";

export const LOOPBACK = "127.0.0.1";

export interface Listening {
  url: string;
  stop(): Promise<void>;
}

export function listen(app: Pick<Hono, "fetch">, port = 0): Promise<Listening> {
  return new Promise((resolve, reject) => {
    const server = serve(
      { fetch: app.fetch, hostname: LOOPBACK, port, overrideGlobalObjects: false },
      (address: AddressInfo) =>
        resolve({
          url: `http://${LOOPBACK}:${address.port}`,
          stop: () =>
            new Promise((stopped) => {
              server.close(() => stopped());
              server.closeAllConnections();
            }),
        }),
    ) as Server;
    // A client may reuse a connection just as we close it, and workerd does not retry that.
    server.keepAliveTimeout = 0;
    server.on("error", reject);
  });
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = await Promise.all(Array.from({ length: count }, () => listen(new Hono())));
  await Promise.all(servers.map((server) => server.stop()));
  return servers.map(({ url }) => Number(new URL(url).port));
}

/** Waits for something that is starting up, and throws its last failure if it never does. */
export async function untilUp<Result>(attempt: () => Promise<Result>, timeoutMs = 30_000): Promise<Result> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
