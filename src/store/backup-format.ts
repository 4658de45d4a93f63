import { z } from "zod";

/** What travels between the Worker and the CLI in a backup or a restore. */

/** These are spliced into SQL, so nothing but a plain name gets through. */
const identifier = z.string().regex(/^[a-z]\w*$/i);

export const tableSchema = z.object({ name: identifier, columns: z.array(identifier).min(1) });

export type Table = z.output<typeof tableSchema>;

export const catalogueSchema = z.object({
  migrations: z.array(z.string()).min(1),
  /** Each table comes before those that it refers to. */
  tables: z.array(tableSchema),
  /** The highest id that each table ever gave out. */
  sequences: z.record(z.string(), z.int()),
  /** A hash of ENCRYPTION_KEY, to tell whether stored tokens will open. */
  keyFingerprint: z.string().optional(),
});

export type Catalogue = z.output<typeof catalogueSchema>;

/** Its rowid, then its columns. D1 gives a BLOB as an array of bytes. */
export const rowSchema = z.tuple([z.int()], z.union([z.string(), z.number(), z.null(), z.array(z.int())]));

export type Row = z.output<typeof rowSchema>;

/** A page of rows stops at whichever of these it reaches first. */
export const PAGE = { rows: 500, characters: 1_000_000 };

export const storedObjectSchema = z.object({ key: z.string().min(1), size: z.int() });

export type StoredObject = z.output<typeof storedObjectSchema>;
