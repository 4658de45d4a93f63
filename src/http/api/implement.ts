import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { TriggerError } from "../../triggers/times.ts";
import { WorkspaceError } from "../../workspace/paths.ts";
import { ConflictError, MAX_FILE_BYTES } from "../../workspace/workspace.ts";
import { limitBody, parseInput, readJson } from "../request.ts";
import type { ApiEnv, Caller } from "./caller.ts";
import { type Contract, type Endpoint, type OutputOf, type ParamsOf, splitRoute } from "./contract/endpoint.ts";

interface Input<Route, Spec extends Endpoint> {
  params: ParamsOf<Route>;
  query: OutputOf<Spec["query"]>;
  body: OutputOf<Spec["body"]>;
  caller: Caller;
  context: Context<ApiEnv>;
}

type Answer<Spec extends Endpoint> = Spec["response"] extends string ? Response : OutputOf<Spec["response"], void>;

export type Handlers<Routes extends Contract> = {
  [Route in keyof Routes]: Routes[Route] extends Endpoint
    ? (input: Input<Route, Routes[Route]>) => Promise<Answer<Routes[Route]>>
    : never;
};

function blameCaller(error: unknown): never {
  if (!(error instanceof WorkspaceError || error instanceof TriggerError)) throw error;
  throw new HTTPException(error instanceof ConflictError ? 409 : 400, { message: error.message });
}

/** Makes a contract's routes. Input is checked against it, and a field that it does not name is never sent. */
export function implement<Routes extends Contract>(contract: Routes, handlers: Handlers<Routes>): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>();
  for (const [route, { query, body, response, status }] of Object.entries<Endpoint>(contract)) {
    const [method, path] = splitRoute(route);
    const handle = handlers[route as keyof Routes] as (input: object) => Promise<unknown>;
    if (body) app.on(method, path, limitBody(body === "bytes" ? MAX_FILE_BYTES : undefined));
    app.on(method, path, async (context) => {
      const answer = await handle({
        params: context.req.param(),
        query: query && parseInput(query, context.req.query()),
        body: typeof body === "object" ? parseInput(body, await readJson(context)) : undefined,
        caller: context.var.caller,
        context,
      }).catch(blameCaller);
      if (answer instanceof Response) return answer;
      return typeof response === "object" ? context.json(response.parse(answer), status) : context.body(null, 204);
    });
  }
  return app;
}
