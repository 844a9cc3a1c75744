import type { Failure } from './errors.js';

const MASK = '***';

/** Keeps secrets out of logs and errors, as typed and as JSON or a URL would spell them. */
export class Masker {
  private spellings: string[] = [];

  get longest(): number {
    return this.spellings[0]?.length ?? 0;
  }

  add(values: string[]): void {
    const spellings = values.flatMap((value) => [
      value.trim(),
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value),
    ]);
    this.spellings = [...new Set([...this.spellings, ...spellings])]
      .filter(Boolean)
      .sort((a, b) => b.length - a.length);
  }

  mask(text: string): string {
    return this.spellings.reduce((masked, spelling) => masked.replaceAll(spelling, MASK), text);
  }

  maskFailure(failure: Failure): Failure {
    return {
      ...failure,
      code: this.mask(failure.code),
      message: this.mask(failure.message),
      stack: failure.stack && this.mask(failure.stack),
    };
  }

  /** Masks text that more will follow, and holds back an end that may be the start of a secret. */
  split(text: string): { safe: string; held: string } {
    const masked = this.mask(text);
    let cut = Math.max(0, masked.length - this.longest);
    while (cut < masked.length && !this.spellings.some((spelling) => spelling.startsWith(masked.slice(cut)))) cut++;
    return { safe: masked.slice(0, cut), held: masked.slice(cut) };
  }
}
