import { inspect } from 'node:util';
import { crc32 } from 'node:zlib';
import type { Json } from '../../model/json.js';
import { fileError } from '../io/address.js';
import { BadRecord, type Cursor, type Reader, type Slice, SOURCE, type Source } from '../io/reader.js';

export function textOf(item: unknown): string {
  try {
    const text = JSON.stringify(item);
    if (text !== undefined && text !== '{}') return text;
  } catch {
    // A bigint or a cycle, which inspect can show.
  }
  return inspect(item, { depth: 8, breakLength: Number.POSITIVE_INFINITY });
}

type Position = { count: number; crc: number };

const END = Symbol('end');

/** An iterable has no position but its count, so a resume reads up to that again and checks that nothing changed. */
class IterableCursor implements Cursor<unknown> {
  private at: Position = { count: 0, crc: 0 };
  private peeked: unknown[] = [];
  private isDone = false;

  constructor(private readonly iterator: Iterator<unknown> | AsyncIterator<unknown>) {}

  async next(most: number): Promise<Slice<unknown> | undefined> {
    const entries: unknown[] = [];
    const positions: Position[] = [];
    while (entries.length < most) {
      const entry = this.peeked.length > 0 ? this.peeked.pop() : await this.pull();
      if (entry === END) break;
      const isBad = entry instanceof BadRecord;
      if (isBad) {
        // A generator that has thrown is finished. Skipping its error would drop the rest of the input in silence.
        this.peeked.push(await this.pull());
        entry.fatal = this.isDone;
      }
      this.at = { count: this.at.count + 1, crc: crc32(isBad ? '\n' : `${textOf(entry)}\n`, this.at.crc) };
      entries.push(entry);
      positions.push(this.at);
      if (isBad) break;
    }
    return entries.length > 0 ? { entries, positionAfter: (index) => positions[index] as Position } : undefined;
  }

  async passOver(saved: Position): Promise<void> {
    while (this.at.count < saved.count) {
      const slice = await this.next(Math.min(1000, saved.count - this.at.count));
      if (!slice) break;
      const last = slice.entries.at(-1);
      if (last instanceof BadRecord && last.fatal) throw last.error;
    }
    if (this.at.count === saved.count && this.at.crc === saved.crc) return;
    const message =
      `The first ${saved.count} items that \`read\` gives have changed, and those are done. Put them back as they were, ` +
      'or restart with --from to begin again. For a query whose rows change once they are handled, use readCursor.';
    throw fileError('InputChanged', message);
  }

  async close(): Promise<void> {
    if (!this.isDone) await this.iterator.return?.();
  }

  private async pull(): Promise<unknown> {
    if (this.isDone) return END;
    try {
      const { done, value } = await this.iterator.next();
      this.isDone = done === true;
      return done ? END : await value;
    } catch (error) {
      return new BadRecord(error);
    }
  }
}

export function sourceOf(input: unknown): Source<unknown> {
  const given = Object(input) as Partial<Reader<unknown> & Iterable<unknown>>;
  if (given[SOURCE]) return given[SOURCE];
  const iterate: (() => Iterator<unknown> | AsyncIterator<unknown>) | undefined =
    given[Symbol.asyncIterator] ?? given[Symbol.iterator];
  if (!iterate || typeof input === 'string') {
    const message = `\`read\` must return a reader such as readCsv(file), or an iterable, not ${textOf(input).slice(0, 100)}.`;
    throw fileError('BadReader', message);
  }
  return {
    kind: 'an iterable',
    async open(position: Json | undefined) {
      const cursor = new IterableCursor(iterate.call(given));
      try {
        if (position) await cursor.passOver(position as Position);
      } catch (error) {
        await cursor.close();
        throw error;
      }
      return cursor;
    },
  };
}
