import { keyOf, type Store, type Write } from '../../lib/ports/store.js';
import { itemOf } from './memory-store.js';
import type { World } from './world.js';

/* Each takes one safeguard away from outside, to show that the checks can fail. */

export interface Sabotage {
  adapt(store: Store, world: World): Store;
}

const STALE_MS = 200;

/** Makes a write's conditions hold, whatever is stored. */
function forced(writes: readonly Write[]): Write[] {
  return writes.flatMap((write) => ('check' in write ? [] : { ...write, expect: undefined }));
}

export const SABOTAGES = {
  none: { adapt: (store) => store },

  /** Whoever took a lease on a record may write it ever after, with no check that the lease is still theirs. */
  'attempt-check': {
    adapt(store, { table }) {
      const held = new Set<string>();
      return {
        ...store,
        async write(writes) {
          const [first, ...along] = writes;
          if (!first || !('put' in first)) return store.write(writes);
          const id = first.put.pk + first.put.sk;
          const expect = held.has(id) ? table.row(first.put)?.version : first.expect;
          const made = await store.write([{ ...first, expect }, ...along]);
          if (made && (first.data as { lease?: object })?.lease) held.add(id);
          else if (made) held.delete(id);
          return made;
        },
      };
    },
  },

  /** A read may give what was stored a moment ago, as DynamoDB's do by default. */
  'consistent-read': {
    adapt(store, { table, timeline, dice }) {
      const stale = (item) => {
        const row = item && table.row(item);
        const isFresh = row?.before && timeline.now - row.writtenAt < STALE_MS;
        return isFresh && dice.chance(0.5) ? itemOf(row.before) : item;
      };
      return {
        ...store,
        get: async (key) => stale(await store.get(key)),
        getMany: async (keys) => (await store.getMany(keys)).map(stale),
      };
    },
  },

  /** The transaction that records a fire and stores its run has no conditions. */
  'fire-claim': {
    adapt: (store) => ({
      ...store,
      write: (writes) =>
        store.write(writes.some((write) => keyOf(write).pk.includes('/fires/')) ? forced(writes) : writes),
    }),
  },
} satisfies Record<string, Sabotage>;
