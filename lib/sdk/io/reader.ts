import type { Json } from '../../model/json.js';

/** A record that could not be read. The reader has passed it and can go on, unless it is `fatal`. */
export class BadRecord {
  constructor(
    readonly error: unknown,
    readonly text?: string | undefined,
    public fatal = false,
  ) {}
}

/** Some consecutive records. */
export interface Slice<Item> {
  entries: (Item | BadRecord)[];
  /** Where a later cursor must open to go on with the next record. */
  positionAfter(index: number): Json;
  placeOf?(index: number): string;
  /** What names the record, if its place in the input does not. */
  idOf?(index: number): string;
}

export interface Cursor<Item> {
  /** Between one and `most` records, or undefined at the end. */
  next(most: number): Promise<Slice<Item> | undefined>;
  close(): Promise<void>;
}

/** A symbol in the registry, because a project and the runner may each hold a copy of this module. */
export const SOURCE: unique symbol = Symbol.for('millrace.reader');

export interface Source<Item> {
  /** A position means something only to the kind of reader that gave it. */
  kind: string;
  location?: string;
  /** Throws `InputChanged` if what lies before `position` is not as it was. */
  open(position: Json | undefined): Promise<Cursor<Item>>;
}

/** Items that a chunk step can resume in the middle of. Anywhere else it is a plain async iterable. */
export interface Reader<Item> extends AsyncIterable<Item> {
  readonly [SOURCE]: Source<Item>;
}

const ITERATION_SLICE = 1000;

export function readerOf<Item>(source: Source<Item>): Reader<Item> {
  return {
    [SOURCE]: source,
    async *[Symbol.asyncIterator]() {
      const cursor = await source.open(undefined);
      try {
        for (let slice = await cursor.next(ITERATION_SLICE); slice; slice = await cursor.next(ITERATION_SLICE)) {
          for (const entry of slice.entries) {
            if (entry instanceof BadRecord) throw entry.error;
            yield entry;
          }
        }
      } finally {
        await cursor.close();
      }
    },
  };
}
