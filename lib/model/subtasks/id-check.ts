import { duplicateId } from './lines.js';

const BUCKETS = 256;

/** Forty bits: the top eight pick a bucket, which keeps the rest. */
function hashOf(id: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < id.length; at++) {
    const unit = id.charCodeAt(at);
    low = Math.imul(low ^ unit, 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high ^ unit, 0xc2b2ae35);
    high ^= high >>> 13;
  }
  return (high >>> 24) * 2 ** 32 + (low >>> 0);
}

/** Finds a repeated id in four bytes for each subtask. Equal hashes are only suspects, until the ids are read again. */
export class IdCheck {
  private readonly buckets: Uint32Array[] = [];
  private readonly sizes = new Uint32Array(BUCKETS);

  add(id: string): void {
    const hash = hashOf(id);
    const index = Math.floor(hash / 2 ** 32);
    const size = this.sizes[index] as number;
    let bucket = this.buckets[index];
    if (!bucket || size === bucket.length) {
      const grown = new Uint32Array(Math.floor(size * 1.25) + 16);
      if (bucket) grown.set(bucket);
      bucket = grown;
      this.buckets[index] = grown;
    }
    bucket[size] = hash;
    this.sizes[index] = size + 1;
  }

  /** Throws `DuplicateId`. `readIds` gives all the ids once more, a page at a time. */
  async verify(readIds: () => AsyncIterable<string[]>): Promise<void> {
    const suspects = this.suspects();
    if (suspects.size === 0) return;
    const seen = new Set<string>();
    for await (const ids of readIds()) {
      for (const id of ids) {
        if (!suspects.has(hashOf(id))) continue;
        if (seen.has(id)) throw duplicateId(id);
        seen.add(id);
      }
    }
  }

  private suspects(): Set<number> {
    // Chance gives a few hundred at the most, so among this many there is a true duplicate.
    const enough = 10_000;
    const suspects = new Set<number>();
    this.buckets.forEach((bucket, index) => {
      const sorted = bucket.subarray(0, this.sizes[index]).sort();
      for (let at = 1; at < sorted.length && suspects.size < enough; at++)
        if (sorted[at] === sorted[at - 1]) suspects.add(index * 2 ** 32 + (sorted[at] as number));
    });
    return suspects;
  }
}
