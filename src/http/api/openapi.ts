import { z } from "zod";
import { liveEventSchema } from "../../channels/web/live-events.ts";
import { type Endpoint, splitRoute } from "./contract/endpoint.ts";
import { CONTRACT } from "./contract/index.ts";
import { signInContract } from "./contract/session.ts";

const BYTES = { "application/octet-stream": {} };

function schemaOf(schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

const json = (schema: z.ZodType, io: "input" | "output"): object => ({
  "application/json": { schema: schemaOf(schema, io) },
});

function parametersOf(path: string, query: Endpoint["query"]): object[] {
  const { properties = {}, required = [] } = query ? schemaOf(query, "input") : {};
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: "query",
      required: required.includes(name),
      schema,
    })),
  ];
}

function successOf({ response, status }: Endpoint): object {
  if (!response) return { 204: { description: "Done" } };
  if (response === "socket") return { 101: { description: "A WebSocket" } };
  return {
    [status ?? 200]: { description: "Success", content: response === "bytes" ? BYTES : json(response, "output") },
  };
}

export function describeApi(): object {
  const paths: Record<string, object> = {};
  for (const [route, endpoint] of Object.entries<Endpoint>(CONTRACT)) {
    const [method, path] = splitRoute(route);
    const { summary, query, body } = endpoint;
    const template = path.replace(/:(\w+)/g, "{$1}");
    const operation = {
      summary,
      security: route in signInContract ? [] : undefined,
      parameters: parametersOf(path, query),
      requestBody: body && { required: true, content: body === "bytes" ? BYTES : json(body, "input") },
      responses: { ...successOf(endpoint), default: { $ref: "#/components/responses/Error" } },
    };
    paths[template] = { ...paths[template], [method.toLowerCase()]: operation };
  }
  return {
    openapi: "3.1.0",
    info: {
      title: "Wasatch",
      version: "1",
      description: "Times are milliseconds since the epoch. Paths under /admin are the owner's.",
    },
    servers: [{ url: "/api/v1" }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: { LiveEvent: schemaOf(liveEventSchema, "output") },
      responses: {
        Error: { description: "A failure, with its cause", content: json(z.object({ error: z.string() }), "output") },
      },
    },
  };
}
