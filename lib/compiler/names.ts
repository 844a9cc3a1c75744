/** Step Functions' limit on a state's name. */
export const LONGEST_STATE_NAME = 80;

function shorten(text: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(bytes, 0)));
  return text.slice(0, read);
}

/** Hands out state names that are unique in the machine and as close to the wanted ones as the room allows. */
export class StateNames {
  private readonly taken = new Set<string>(['__proto__']);
  private readonly copies = new Map<string, number>();

  /** `room` is in bytes. A very large flow gets less of it, so that long names never cost it its place. */
  constructor(private readonly room: number) {}

  take(wanted: string, suffix = ''): string {
    // Quotes and backslashes would be escaped twice, in the definition and in the request that carries it.
    const plain = wanted.replace(/[\p{C}\p{Zl}\p{Zp}"\\]|\$\{|\{%/gu, '_');
    const fits = (tail: string): string => shorten(plain, this.room - tail.length) + tail;
    const first = fits(suffix);
    let name = first;
    let copy = this.copies.get(first) ?? 1;
    while (name === '' || this.taken.has(name)) name = fits(`${suffix} ${++copy}`).trimStart();
    this.copies.set(first, copy);
    this.taken.add(name);
    return name;
  }
}
