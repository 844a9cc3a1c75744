import { encodeJson, type Stored } from '../../model/json.js';
import type { Awaitable } from '../options.js';
import { fileError } from './address.js';
import { checkOptions } from './options.js';
import { type Reader, readerOf } from './reader.js';

const POSITION_BYTES = 4096;

export interface CursorOptions<Item, Position> {
  /** What tells an item from all others, such as its primary key. It is stored as JSON. */
  position(item: Item): Position;
  /** The items after a position, in order: one page or all of them. It is called again until it gives none. */
  after(position: Stored<Position> | undefined): Awaitable<Iterable<Item> | AsyncIterable<Item>>;
}

async function* itemsAfter<Item, Position>(
  { after, position }: CursorOptions<Item, Position>,
  start: string | undefined,
): AsyncGenerator<[Item, string]> {
  let last = start;
  for (let firstBefore: string | undefined; ; ) {
    let first: string | undefined;
    for await (const item of await after(last === undefined ? undefined : JSON.parse(last))) {
      const at = encodeJson(position(item), 'The position', POSITION_BYTES);
      if (at === undefined) throw fileError('BadReader', "readCursor's `position` returned nothing.");
      if (at === last || at === firstBefore) {
        const why = '`position` must differ for each item, and `after` must give only the items that follow it.';
        throw fileError('BadReader', `readCursor met the position ${at} twice. ${why}`);
      }
      first ??= at;
      last = at;
      yield [item, at];
    }
    if (first === undefined) return;
    firstBefore = first;
  }
}

/** Reads a source that can start after a given item, such as a query by key. A restart reads nothing twice. */
export function readCursor<Item, Position>(options: CursorOptions<Item, Position>): Reader<Item> {
  const isFunction = (value: unknown): boolean => typeof value === 'function';
  checkOptions('readCursor', options, { position: isFunction, after: isFunction });
  return readerOf({
    kind: 'readCursor',
    async open(saved) {
      const items = itemsAfter(options, saved as string | undefined);
      return {
        async next() {
          const { done, value } = await items.next();
          return done ? undefined : { entries: [value[0]], positionAfter: () => value[1], idOf: () => value[1] };
        },
        close: async () => void (await items.return(undefined)),
      };
    },
  });
}
