import type { z } from "zod";

/**
 * One route of `/api/v1`, described once for its handler, the OpenAPI document and the web app's client.
 * The web app imports contracts, so they import nothing but zod and each other.
 */
export interface Endpoint {
  summary: string;
  query?: z.ZodObject;
  /** JSON, or the request's own bytes. */
  body?: z.ZodType | "bytes";
  /** JSON, or a response that the handler makes itself. Without one the answer is 204. */
  response?: z.ZodType | "bytes" | "socket";
  status?: 201 | 202;
}

export type Contract = Record<`${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`, Endpoint>;

type ParamNames<Route> = Route extends `${string}/:${infer Name}/${infer Rest}`
  ? Name | ParamNames<`/${Rest}`>
  : Route extends `${string}/:${infer Name}`
    ? Name
    : never;

export type ParamsOf<Route, Value = string> = Record<ParamNames<Route>, Value>;

export type InputOf<Schema> = Schema extends z.ZodType ? z.input<Schema> : undefined;

export type OutputOf<Schema, Otherwise = undefined> = Schema extends z.ZodType ? z.output<Schema> : Otherwise;

export function splitRoute(route: string): [method: string, path: string] {
  const space = route.indexOf(" ");
  return [route.slice(0, space), route.slice(space + 1)];
}
