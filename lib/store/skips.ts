import type { Skip } from '../model/chunks.js';
import type { Payload } from '../model/records.js';
import type { Ports } from '../ports/index.js';
import { decodeCursor, encodeCursor, type Page, type Write } from '../ports/store.js';
import { ordinal } from './keys.js';
import { loadPayload } from './payloads.js';

/*
 * The items that a chunk step skipped, packed as they were saved. They lie with the instance, in one partition of the
 * store for each time that the step was begun from the top.
 */

export interface StoredSkip extends Skip {
  run: string;
  partition?: string | undefined;
}

const NUMBER_DIGITS = 12;

/** `first` counts the skips that came before these. `lane` keeps apart those that are saved side by side. */
export function putSkips(series: string, lane: string, first: number, data: Payload): Write {
  return { put: { pk: series, sk: `${lane}/${ordinal(first, NUMBER_DIGITS)}` }, data };
}

/** `most` leaves out what later runs of the instance added. */
export async function readSkips(
  { store, blobs }: Pick<Ports, 'store' | 'blobs'>,
  series: string,
  { limit, cursor, most }: { limit: number; cursor: string | undefined; most: number },
): Promise<Page<StoredSkip>> {
  const [from, passed] = cursor ? decodeCursor(cursor, 2) : [];
  const page = await store.query<Payload>({ pk: series, from, limit: limit + 1 });
  const items: StoredSkip[] = [];
  for (const { sk, data } of page.items) {
    if (Number(sk.slice(-NUMBER_DIGITS)) >= most) return { items };
    const skips: StoredSkip[] = JSON.parse(await loadPayload(blobs, data));
    const start = sk === from ? Number(passed) : 0;
    const end = start + limit - items.length;
    items.push(...skips.slice(start, end));
    if (end < skips.length) return { items, cursor: encodeCursor([sk, String(end)]) };
  }
  const last = page.items.at(-1);
  return { items, cursor: page.cursor && last ? encodeCursor([`${last.sk}.`, '0']) : undefined };
}
