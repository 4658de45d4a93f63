/** Deeper lists and quotes are not indented further, or a small page could make a vast text. */
const MAX_INDENTS = 8;
const PIECES_PER_CHUNK = 4096;

/** Collects text. Breaks, spaces and opening marks wait for the next word, so an empty element leaves nothing. */
export class MarkdownWriter {
  length = 0;
  /** What each line begins with, outermost first. */
  readonly indents: string[] = [];
  #chunks: string[] = [];
  #pieces: string[] = [];
  #breaks = 0;
  #space = false;
  #marks: string[] = [];
  #bullet = "";

  /** Asks for a space (0), a new line (1) or a new paragraph (2). The largest request wins. */
  separate(breaks: number): void {
    // An item's first paragraph belongs on its bullet's line.
    if (!this.#bullet) this.#breaks = Math.max(this.#breaks, breaks);
    this.#space = true;
  }

  /** Puts `bullet` in place of the innermost indent on the next line. */
  setBullet(bullet: string): void {
    this.#bullet = bullet;
  }

  open(mark: string): void {
    this.#marks.push(mark);
  }

  close(mark: string): void {
    if (this.#marks.pop() === undefined) this.append(mark);
  }

  /** Running text, whose white space is collapsed as a browser would. */
  words(text: string): void {
    const words = text.trim();
    if (/^\s/.test(text)) this.#space = true;
    if (!words) return;
    this.write(words.replace(/\s+/g, " "));
    this.#space = /\s/.test(text.slice(-1));
  }

  /** Writes whatever was waiting, and then `text` as it is. */
  write(text: string): void {
    if (this.length === 0 || this.#breaks > 0) {
      const outer = this.#bullet ? this.indents.slice(0, -1) : this.indents;
      const indent = outer.slice(0, MAX_INDENTS).join("");
      this.append("\n".repeat(this.length && this.#breaks) + indent + this.#bullet);
    } else if (this.#space) this.append(" ");
    this.append(this.#marks.splice(0).join("") + text);
    this.#breaks = 0;
    this.#space = false;
    this.#bullet = "";
  }

  /** Adds to the last word, ahead of anything that is waiting. */
  append(text: string): void {
    this.length += text.length;
    if (this.#pieces.push(text) === PIECES_PER_CHUNK) this.#chunks.push(this.#pieces.splice(0).join(""));
  }

  toString(): string {
    return [...this.#chunks, ...this.#pieces].join("");
  }
}
