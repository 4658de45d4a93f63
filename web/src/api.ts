import type { Endpoint, InputOf, OutputOf, ParamsOf } from "../../src/http/api/contract/endpoint.ts";
import type { Routes } from "../../src/http/api/contract/index.ts";

type Route = keyof Routes;

interface Request<Name extends Route, Spec extends Endpoint = Routes[Name]> {
  params?: ParamsOf<Name, string | number>;
  query?: InputOf<Spec["query"]>;
  body?: Spec["body"] extends "bytes" ? Blob : InputOf<Spec["body"]>;
  headers?: Record<string, string>;
}

export type Answer<Name extends Route> = Routes[Name] extends { response: infer Schema } ? OutputOf<Schema> : undefined;

export const SIGNED_OUT = "signed-out";

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function urlOf<Name extends Route>(route: Name, { params, query }: Request<Name> = {}): string {
  const values: Record<string, string | number> = params ?? {};
  const path = route.replace(/^\w+ /, "").replace(/:(\w+)/g, (_, name) => encodeURIComponent(values[name] ?? ""));
  const given = Object.entries(query ?? {}).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return `/api/v1${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

/** Calls the API, typed by its contract. Throws an `ApiError` whose message is fit to show. */
export async function api<Name extends Route>(route: Name, request: Request<Name> = {}): Promise<Answer<Name>> {
  const { body, headers } = request;
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(urlOf(route, request), {
    method: route.split(" ")[0],
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...headers },
    body: isJson ? JSON.stringify(body) : (body as Blob | undefined),
  }).catch(() => {
    throw new ApiError(0, "The server cannot be reached. Check your connection.");
  });
  const answer = response.status === 204 ? undefined : await response.json().catch(() => null);
  if (response.ok && answer !== null) return answer;
  if (response.status === 401 && route !== "POST /session") dispatchEvent(new Event(SIGNED_OUT));
  const lines = [
    answer?.error ?? `The server's answer (${response.status}) was unreadable.`,
    ...(answer?.problems ?? []),
  ];
  throw new ApiError(response.status, lines.join("\n"));
}
