import { type CustomCommand, defineCommand } from "just-bash/browser";
import { decodeText } from "../content/text.ts";

const OPTIONS = ["-f", "-t"];

/** just-bash has none, and its text commands know only UTF-8. Without `-f`, this decodes as `read` does. */
export const iconv: CustomCommand = defineCommand("iconv", async (args, { fs, cwd, stdin }) => {
  const [from, to = "utf-8"] = OPTIONS.map((option) => args.find((_, at) => args[at - 1] === option));
  const paths = args.filter((arg, at) => !OPTIONS.includes(arg) && !OPTIONS.includes(args[at - 1] ?? ""));
  if (!/^utf-?8/i.test(to) || paths.some((path) => path.startsWith("-")))
    throw new Error("usage: iconv [-f ENCODING] [-t UTF-8] [FILE...]");
  const charset = from && new TextDecoder(from).encoding;
  const files = await Promise.all(paths.map((path) => fs.readFileBuffer(fs.resolvePath(cwd, path))));
  const inputs = files.length > 0 ? files : [Buffer.from(String(stdin), "latin1")];
  return { stdout: inputs.map((bytes) => decodeText(bytes, charset)).join(""), stderr: "", exitCode: 0 };
});
