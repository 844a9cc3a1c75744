const MOST_UNREAD = 4 * 1024 * 1024;
const LONGEST_PIECE = 1024 * 1024;

/** A message costs memory beyond its text. */
const MESSAGE_WEIGHT = 1024;

function weightOf(text: string): number {
  return Math.min(text.length + MESSAGE_WEIGHT, MOST_UNREAD);
}

/**
 * Sends a thread's log text at once, so that it survives a crash or a busy loop. A job that prints faster than the
 * runtime can read is made to wait, as it would be by a pipe.
 */
export class Outbox {
  constructor(
    private readonly unread: Int32Array,
    private readonly send: (text: string) => void,
  ) {}

  /** One huge print goes in pieces, so that the limit of a log holds for it too. */
  write(text: string): void {
    let from = 0;
    while (text.length - from > LONGEST_PIECE) {
      const splitsPair = (text.codePointAt(from + LONGEST_PIECE - 1) as number) > 0xffff;
      const end = from + LONGEST_PIECE - Number(splitsPair);
      this.sendPiece(text.slice(from, end));
      from = end;
    }
    this.sendPiece(from === 0 ? text : text.slice(from));
  }

  private sendPiece(text: string): void {
    for (let backlog = Atomics.load(this.unread, 0); backlog >= MOST_UNREAD; backlog = Atomics.load(this.unread, 0)) {
      Atomics.wait(this.unread, 0, backlog, 10);
    }
    Atomics.add(this.unread, 0, weightOf(text));
    this.send(text);
  }
}

export function markRead(unread: Int32Array, text: string): void {
  if (Atomics.sub(unread, 0, weightOf(text)) - weightOf(text) === 0) Atomics.notify(unread, 0);
}
