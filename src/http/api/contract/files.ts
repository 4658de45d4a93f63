import { z } from "zod";
import type { Contract } from "./endpoint.ts";

const fileSchema = z.object({ path: z.string(), size: z.int(), updatedAt: z.int(), version: z.string() });
const path = z.string().min(1);

export type FileEntry = z.output<typeof fileSchema>;

export const filesContract = {
  "GET /files": {
    summary: "List the files below a directory of your workspace, at any depth",
    query: z.object({ directory: z.string().default("") }),
    response: z.object({ files: z.array(fileSchema) }),
  },
  "GET /file": { summary: "Download a file", query: z.object({ path }), response: "bytes" },
  "GET /file/text": {
    summary: "Read a file as text",
    query: z.object({ path }),
    response: fileSchema.extend({
      text: z.string().optional().describe("Absent if the file is large or is not text"),
      isEditable: z.boolean().describe("Whether `text`, as UTF-8, is the file byte for byte"),
      isImage: z.boolean(),
    }),
  },
  "POST /uploads": {
    summary: "Save a file to attach to a message, under uploads/ and a name that is free",
    query: z.object({ name: z.string().min(1).max(1000) }),
    body: "bytes",
    response: fileSchema,
    status: 201,
  },
  "PUT /file": {
    summary: "Write a file",
    query: z.object({
      path,
      version: z
        .string()
        .optional()
        .describe('Answer 409 unless the file is at this version; "none" if it must be new'),
    }),
    body: "bytes",
    response: fileSchema,
  },
  "DELETE /file": { summary: "Delete a file", query: z.object({ path }) },
} satisfies Contract;
