import type { Key } from '../store.js';

/** Null stands for an item that is known to be absent. */
export type CachedRow = readonly [version: number, data: string, indexKeys?: string] | null;

const MOST_BYTES = 8 * 1024 * 1024;
const LARGEST_ROW = 16 * 1024;
const ENTRY_BYTES = 200;

/** Rows that were read or written lately. A run uses the same few again and again, so when it is full it simply starts afresh. */
export class RowCache {
  private readonly partitions = new Map<string, Map<string, CachedRow>>();
  private bytes = 0;

  get({ pk, sk }: Key): CachedRow | undefined {
    return this.partitions.get(pk)?.get(sk);
  }

  set({ pk, sk }: Key, row: CachedRow): void {
    const length = row?.[1].length ?? 0;
    if (length > LARGEST_ROW) return void this.partitions.get(pk)?.delete(sk);
    if (this.bytes > MOST_BYTES) this.clear();
    this.bytes += length + ENTRY_BYTES;
    const rows = this.partitions.get(pk);
    if (rows) rows.set(sk, row);
    else this.partitions.set(pk, new Map([[sk, row]]));
  }

  clear(): void {
    this.partitions.clear();
    this.bytes = 0;
  }
}
