import type { Failure } from './errors.js';
import { LIMITS } from './limits.js';

const MASK = '***';
const SHORTEST_PIECE = 3;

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

  /** For text that was cut to `length`, perhaps inside a secret, whose first half would not be recognised. */
  maskCut(text: string, length: number): string {
    let masked = this.mask(text);
    if (text.length < length) return masked;
    // More may have been added after the cut.
    for (const spelling of this.spellings)
      for (let kept = Math.min(spelling.length - 1, length); kept >= SHORTEST_PIECE; kept--)
        masked = masked.replaceAll(spelling.slice(0, kept), MASK);
    return masked;
  }

  maskFailure(failure: Failure): Failure {
    return {
      ...failure,
      code: this.mask(failure.code),
      message: this.maskCut(failure.message, LIMITS.errorMessageLength),
      // A stack quotes a message, which may have been cut already.
      stack: failure.stack && this.maskCut(failure.stack, LIMITS.errorMessageLength),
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
