import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { Hono } from "hono";
import { stream } from "hono/streaming";
import { z } from "zod";
import { listen } from "../../../cli/server.ts";

export const E2B_KEY = "e2b_0123456789abcdef0123456789abcdef01234567";

const timeout = z.int().min(0).max(3600);
const newSandbox = z.strictObject({
  templateID: z.literal("base"),
  timeout: timeout.default(15),
  autoPause: z.boolean().default(false),
  network: z.strictObject({ allowPublicTraffic: z.boolean() }).optional(),
  metadata: z.record(z.string(), z.string()).optional(),
});

/** A message of a Connect stream: a flag byte, a length and JSON. Flag 2 marks the end. */
function envelope(message, flags = 0) {
  const json = Buffer.from(JSON.stringify(message));
  const header = Buffer.from([flags, 0, 0, 0, 0]);
  header.writeUInt32BE(json.length, 1);
  return Buffer.concat([header, json]);
}

/**
 * E2B's control plane and envd, after its OpenAPI and protobuf specifications.
 * A sandbox is a temporary home folder, and its commands really run.
 */
export async function startFakeE2b() {
  const root = mkdtempSync(join(tmpdir(), "wasatch-e2b-"));
  const e2b = {
    /** Those not destroyed, by id. */
    sandboxes: new Map(),
    /** Bytes of files moved, in either direction. */
    transferred: 0,
    /** May return a response to send in place of the real one. It is given the argument of a command, if any. */
    intercept: undefined,
    newest: () => [...e2b.sandboxes.values()].at(-1),
    /** What happens when a sandbox's time runs out. */
    expire(sandbox) {
      if (sandbox.autoPause) sandbox.state = "paused";
      else e2b.lose(sandbox);
    },
    lose(sandbox) {
      e2b.sandboxes.delete(sandbox.id);
      rmSync(sandbox.home, { recursive: true, force: true, maxRetries: 3 });
    },
  };

  const fail = (context, code, message) => context.json({ code, message }, code);
  const describe = ({ id, token }) => ({
    sandboxID: id,
    templateID: "base",
    clientID: "fake",
    envdVersion: "0.6.2",
    envdAccessToken: token,
  });
  const withSandbox = (handler) => (context) => {
    const sandbox = e2b.sandboxes.get(context.req.param("id"));
    return sandbox ? handler(context, sandbox) : fail(context, 404, "Sandbox not found");
  };

  const control = new Hono()
    .use(async (context, next) =>
      context.req.header("X-API-KEY") === E2B_KEY ? next() : fail(context, 401, "Invalid API key"),
    )
    .get("/v2/sandboxes", (context) => context.json([]))
    .post("/v2/sandboxes", async (context) => {
      const id = `i${crypto.randomUUID().slice(0, 8)}`;
      const options = newSandbox.parse(await context.req.json());
      const sandbox = { ...options, id, token: crypto.randomUUID(), home: join(root, id), state: "running" };
      mkdirSync(sandbox.home);
      writeFileSync(join(sandbox.home, ".profile"), "printf 'Welcome to the sandbox'\n");
      e2b.sandboxes.set(id, sandbox);
      return context.json(describe(sandbox), 201);
    })
    .post(
      "/v2/sandboxes/:id/connect",
      withSandbox(async (context, sandbox) => {
        const status = sandbox.state === "paused" ? 201 : 200;
        Object.assign(sandbox, { state: "running", timeout: timeout.parse((await context.req.json()).timeout) });
        return context.json(describe(sandbox), status);
      }),
    )
    .post(
      "/sandboxes/:id/timeout",
      withSandbox(async (context, sandbox) => {
        if (sandbox.state !== "running") return fail(context, 404, "Sandbox not found");
        sandbox.timeout = timeout.parse((await context.req.json()).timeout);
        return context.body(null, 204);
      }),
    )
    .delete(
      "/sandboxes/:id",
      withSandbox((context, sandbox) => {
        e2b.lose(sandbox);
        return context.body(null, 204);
      }),
    )
    .onError((error, context) => fail(context, 400, error.message));

  const pathOf = (context) => resolve(context.get("sandbox").home, context.req.query("path"));

  const envd = new Hono()
    .use(async (context, next) => {
      const sandbox = e2b.sandboxes.get(context.req.header("E2b-Sandbox-Id"));
      if (sandbox?.state !== "running") return fail(context, 502, "The sandbox was not found");
      if (context.req.header("E2b-Sandbox-Port") !== "49983") return fail(context, 502, "The port is not open");
      if (context.req.header("X-Access-Token") !== sandbox.token) return fail(context, 401, "Unauthorized access");
      context.set("sandbox", sandbox);
      await next();
    })
    .get("/health", (context) => context.body(null, 204))
    .get("/files", (context) => {
      if (!existsSync(pathOf(context))) return fail(context, 404, "The path does not exist");
      const content = readFileSync(pathOf(context));
      e2b.transferred += content.length;
      return context.body(content, 200, { "Content-Type": "application/octet-stream" });
    })
    .post("/files", async (context) => {
      if (context.req.header("Content-Type") !== "application/octet-stream") return fail(context, 400, "Not raw bytes");
      const [path, content] = [pathOf(context), Buffer.from(await context.req.arrayBuffer())];
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      e2b.transferred += content.length;
      return context.json([{ path, name: basename(path), type: "file" }]);
    })
    .post("/process.Process/Start", async (context) => {
      if (context.req.header("Content-Type") !== "application/connect+json") return context.body(null, 415);
      const { cmd, args, envs } = JSON.parse(Buffer.from(await context.req.arrayBuffer()).toString("utf8", 5)).process;
      const instead = await e2b.intercept?.(args.at(-1));
      if (instead) return instead;
      const { home } = context.get("sandbox");
      const env = { PATH: process.env.PATH, HOME: home, ...envs };
      const child = spawn(cmd, args, { cwd: home, env, stdio: ["ignore", "pipe", "pipe"] });
      context.header("Content-Type", "application/connect+json");
      return stream(context, async (output) => {
        const send = (event) => output.write(envelope({ event }));
        send({ start: { pid: child.pid } });
        for (const name of ["stdout", "stderr"])
          child[name].on("data", (chunk) => send({ data: { [name]: chunk.toString("base64") } }));
        const exitCode = await new Promise((closed) => child.on("close", closed).on("error", () => closed(-1)));
        send({ end: { exitCode, exited: true, status: `exit status ${exitCode}` } });
        await output.write(envelope({}, 2));
      });
    });

  const servers = await Promise.all([listen(control), listen(envd)]);
  return Object.assign(e2b, {
    settings: { E2B_API_KEY: E2B_KEY, E2B_API_URL: servers[0].url, E2B_SANDBOX_URL: servers[1].url },
    async stop() {
      await Promise.all(servers.map((server) => server.stop()));
      rmSync(root, { recursive: true, force: true });
    },
  });
}
