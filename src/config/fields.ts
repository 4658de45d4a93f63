import { z } from "zod";

/** Field types for settings. Their messages say how to mend a value and never repeat it. */

export const text = z.string({ error: "must be text" });

export const secret = text.regex(/^[\x21-\x7e]+$/, "must be the bare value, with no spaces or line breaks");

export const url = z
  .url({ protocol: /^https?$/, error: "must be a full URL that starts with http:// or https://" })
  .transform((value) => value.replace(/\/+$/, ""));

export const flag = z.stringbool({ error: "must be true or false" });

export const count = z.coerce
  .number({ error: "must be a whole number" })
  .int("must be a whole number")
  .positive("must be 1 or more");

export const list = text.transform((value) =>
  value
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean),
);

export function oneOf<const Values extends readonly string[]>(
  values: Values,
): z.ZodEnum<z.util.ToEnum<Values[number]>> {
  return z.enum(values, { error: `must be one of: ${values.join(", ")}` });
}

export function json<Schema extends z.ZodType>(schema: Schema, example: string): z.ZodType<z.output<Schema>, string> {
  return text.transform((value, context) => {
    try {
      return schema.parse(JSON.parse(value));
    } catch {
      context.addIssue(`must be JSON such as ${example}`);
      return z.NEVER;
    }
  });
}
