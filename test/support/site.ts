import { Hono } from "hono";
import { listen } from "../../cli/server.ts";

/** A web site on loopback. `site.serve(handler)` adds a page and returns its address. */
export async function startSite() {
  const pages = [];
  const visits = [];
  const server = await listen(
    new Hono().all("/:page", (context) => {
      visits.push(context.req.raw);
      return pages[Number(context.req.param("page"))]?.(context) ?? context.notFound();
    }),
  );
  const serve = (handler) => `${server.url}/${pages.push(handler) - 1}`;
  return {
    ...server,
    host: new URL(server.url).host,
    visits,
    serve,
    page: (type, body, status = 200) => serve(() => new Response(body, { status, headers: { "Content-Type": type } })),
    redirect: (to) => serve((context) => context.redirect(to)),
  };
}
