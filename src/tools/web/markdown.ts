import { MarkdownWriter } from "./markdown-writer.ts";

export type Attributes = Partial<Record<string, string>>;

const named = (names: string): ReadonlySet<string> => new Set(names.split(" "));

const PARAGRAPHS = named("p hr section article main header footer aside figure dl form details address fieldset");
const LINES = named("div br dt dd caption figcaption summary legend");
const MARKS = new Map(Object.entries({ b: "**", strong: "**", i: "_", em: "_", code: "`", del: "~~", s: "~~" }));

/** Turns elements into Markdown as a parser meets them. It is for a model to read, so nothing is escaped. */
export class MarkdownRenderer {
  readonly out = new MarkdownWriter();
  base: string;
  /** The next item's number in each open list, or NaN in a list of bullets. */
  #lists: { next: number }[] = [];
  #rows = 0;
  #cells = 0;
  #inCell = false;
  #inCode = false;

  constructor(base: string) {
    this.base = base;
  }

  text(text: string): void {
    if (this.#inCode) this.out.append(text);
    else this.out.words(this.#inCell ? text.replaceAll("|", "\\|") : text);
  }

  /** Begins an element, and returns what ends it. */
  open(name: string, attributes: Attributes): (() => void) | undefined {
    if (this.#inCode) return name === "br" ? () => this.out.append("\n") : undefined;
    const mark = MARKS.get(name);
    if (mark) return this.#marked(mark, mark);
    if (PARAGRAPHS.has(name)) return this.#block(2);
    if (LINES.has(name)) return this.#block(1);
    if (/^h[1-6]$/.test(name)) return this.#heading(Number(name[1]));
    switch (name) {
      case "a":
        return this.#link(attributes.href);
      case "img":
        return attributes.alt?.trim() ? () => this.text(`(image: ${attributes.alt})`) : undefined;
      case "pre":
        return this.#code();
      case "blockquote":
        return this.#indented("> ", 2);
      case "ul":
      case "ol":
        this.#lists.push({ next: name === "ol" ? Number(attributes.start ?? 1) : Number.NaN });
        return this.#block(this.#lists.length > 1 ? 1 : 2, () => this.#lists.pop());
      case "li":
        return this.#item();
      case "table":
        this.#leaveCell();
        this.#rows = 0;
        return this.#block(2);
      case "tr":
        return this.#row();
      case "td":
      case "th":
        return this.#cell();
      default:
        return undefined;
    }
  }

  #block(breaks: number, end?: () => unknown): () => void {
    const separate = (): void => this.out.separate(this.#inCell ? 0 : breaks);
    separate();
    return () => {
      end?.();
      separate();
    };
  }

  #marked(before: string, after: string): () => void {
    this.out.open(before);
    return () => this.out.close(after);
  }

  #heading(level: number): () => void {
    this.#leaveCell();
    return this.#block(2, this.#marked(`${"#".repeat(level)} `, ""));
  }

  #link(target = "#"): (() => void) | undefined {
    const url = target.startsWith("#") ? null : URL.parse(target, this.base);
    return url && /^(https?|mailto|tel):$/.test(url.protocol) ? this.#marked("[", `](${url.href})`) : undefined;
  }

  #code(): () => void {
    this.#leaveCell();
    const end = this.#block(2, () => {
      this.out.append("\n```");
      this.#inCode = false;
    });
    this.out.write("```\n");
    this.#inCode = true;
    return end;
  }

  #indented(indent: string, breaks: number): () => void {
    this.out.indents.push(indent);
    return this.#block(breaks, () => {
      this.out.indents.pop();
      this.out.setBullet("");
    });
  }

  #item(): () => void {
    const list = this.#lists.at(-1);
    const number = list ? list.next++ : Number.NaN;
    const bullet = Number.isNaN(number) ? "- " : `${number}. `;
    const end = this.#indented(" ".repeat(bullet.length), 1);
    if (!this.#inCell) this.out.setBullet(bullet);
    return end;
  }

  #row(): () => void {
    this.#leaveCell();
    return this.#block(1, () => {
      if (this.#cells > 0 && this.#rows++ === 0) this.out.append(`\n|${" --- |".repeat(this.#cells)}`);
      this.#cells = 0;
    });
  }

  #cell(): () => void {
    if (this.#cells++ === 0) this.out.write("|");
    this.#inCell = true;
    return this.#block(0, () => {
      if (this.#inCell) this.out.append(" |");
      this.#inCell = false;
    });
  }

  /** A cell that holds a table, a heading or code only lays the page out, so its lines are kept. */
  #leaveCell(): void {
    this.#inCell = false;
    this.#cells = 0;
  }
}
