import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { fileError } from '../io/address.js';
import type { Entry } from './entry.js';
import { textOf } from './input.js';
import type { Progress, StepOptions } from './progress.js';

/**
 * Each item's `ctx.key`. By default it follows the item's position, so adding or removing a row among items that have
 * been given keys would hand one item's key to another. That is noticed and refused.
 */
export class ItemKeys {
  private readonly earlier: Map<number, number>;
  private readonly given = new Map<number, number>();

  constructor(
    private readonly base: string,
    private readonly id: StepOptions['id'],
    saved: Progress['keyed'] = {},
  ) {
    this.earlier = new Map(Object.entries(saved).map(([position, crc]) => [Number(position), crc]));
  }

  of(entry: Entry): string {
    entry.key ??= this.derive(this.nameOf(entry));
    return entry.key;
  }

  /** The same for the same items. */
  ofAll(keys: readonly string[]): string {
    return keys.length === 1 ? (keys[0] as string) : this.derive(keys.join());
  }

  settle(upTo: number): void {
    for (const positions of [this.earlier, this.given])
      for (const position of positions.keys()) if (position <= upTo) positions.delete(position);
  }

  get unsettled(): Progress['keyed'] {
    const all = [...this.given, ...this.earlier];
    return all.length > 0 ? Object.fromEntries(all) : undefined;
  }

  private derive(name: string): string {
    return hash('sha256', `${this.base}/${name}`).slice(0, 32);
  }

  private nameOf({ item, position, slice, index }: Entry): string {
    if (this.id) {
      const id: unknown = this.id(item);
      if (['string', 'number', 'bigint'].includes(typeof id) && id !== '') return `id/${id}`;
      throw fileError('BadStep', `\`id\` gave ${textOf(id)} for item ${position}; it must give text or a number.`);
    }
    if (slice.idOf) return `id/${slice.idOf(index)}`;
    const crc = crc32(textOf(item));
    if (this.earlier.get(position) === crc) this.earlier.delete(position);
    else for (const [before, other] of this.earlier) if (other === crc) throw moved(before, position);
    this.given.set(position, crc);
    return `at/${position}`;
  }
}

function moved(before: number, now: number): Error {
  const message =
    `Item ${before} was given its ctx.key before the step failed, and is now item ${now}, which has another key. ` +
    'Mend rows where they stand, or filter them in `process`, rather than add or remove one there.';
  return fileError('InputChanged', message);
}
