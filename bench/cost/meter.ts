import { setTimeout as delay } from 'node:timers/promises';
import { LOG_BYTES_PER_INVOCATION, type Usage } from '../../lib/model/prices.js';
import { idOf, toItem, toKey } from '../../lib/ports/aws/table.js';
import type { Blobs } from '../../lib/ports/blobs.js';
import type { Engine } from '../../lib/ports/local/interpreter/interpreter.js';
import { INDEXES, type Key, keyOf, type Store, type Write } from '../../lib/ports/store.js';

/** Assumed: how long AWS takes to answer. The waits are real, since a worker sizes its batches by time. */
const LATENCY_MS = { read: 5, write: 8, transaction: 15, get: 25, put: 50 };

const [WRITE_UNIT, READ_UNIT] = [1024, 4096];

/** DynamoDB bills this much more for storing each item and each entry of an index. */
const ITEM_OVERHEAD = 100;

interface Stored {
  bytes: number;
  indexes: Extract<Write, { put: Key }>['indexes'];
}

function bytesOf(attributes: ReturnType<typeof toKey>): number {
  const sizes = Object.entries(attributes).map(([name, { S, N }]) => name.length + Buffer.byteLength(S ?? N ?? ''));
  return sizes.reduce((sum, size) => sum + size, 0);
}

const units = (bytes: number, unit: number): number => Math.max(1, Math.ceil(bytes / unit));

/** Counts what AWS would bill for the calls that pass through the ports. */
export class Meter {
  usage: Usage = {};
  private readonly items = new Map<string, Stored>();

  add(name: keyof Usage, count = 1): void {
    this.usage[name] = (this.usage[name] ?? 0) + count;
  }

  /** One call of a function with 1 GB. */
  async invocation<T>(work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    this.add('invocations');
    this.add('logBytes', LOG_BYTES_PER_INVOCATION);
    try {
      return await work();
    } finally {
      this.add('gbSeconds', Math.ceil(performance.now() - start) / 1000);
    }
  }

  watch(engine: Engine): void {
    const { invoke } = engine;
    engine.onTransition = () => this.add('transitions');
    engine.invoke = (...call) => this.invocation(() => invoke(...call));
  }

  store(store: Store): Store {
    const sizeOf = (key: Key): number => this.items.get(idOf(key))?.bytes ?? 0;
    const readEach = (keys: readonly Key[]): void => {
      for (const key of keys) this.add('readUnits', units(sizeOf(key), READ_UNIT));
    };
    return {
      get: async <T>(key: Key) => {
        await delay(LATENCY_MS.read);
        readEach([key]);
        return store.get<T>(key);
      },
      getMany: async <T>(keys: readonly Key[]) => {
        if (keys.length > 0) await delay(LATENCY_MS.read);
        readEach(keys);
        return store.getMany<T>(keys);
      },
      query: async <T>(query: Parameters<Store['query']>[0]) => {
        await delay(LATENCY_MS.read);
        const page = await store.query<T>(query);
        // An index holds keys alone and is read at half price. Its items are then fetched one by one.
        const sizes = page.items.map((item) => (query.index ? 2 * bytesOf(toKey(item)) : sizeOf(item)));
        const bytes = sizes.reduce((sum, size) => sum + size, 0);
        this.add('readUnits', units(bytes, READ_UNIT) / (query.index ? 2 : 1));
        if (query.index) readEach(page.items);
        return page;
      },
      write: async (writes, options) => {
        const [first] = writes;
        const isTransaction = writes.length > 1 || (first && !('put' in first) && first.expect !== undefined);
        if (first) await delay(isTransaction ? LATENCY_MS.transaction : LATENCY_MS.write);
        const held = await store.write(writes, options);
        for (const write of writes) this.countWrite(write, isTransaction ? 2 : 1, held);
        return held;
      },
      writeMany: async (writes) => {
        if (writes.length > 0) await delay(LATENCY_MS.write);
        for (const write of writes) this.countWrite(write, 1, true);
        return store.writeMany(writes);
      },
    };
  }

  blobs(blobs: Blobs, worthFromBytes: number): Blobs {
    const request = (name: 'puts' | 'gets', ms: number): Promise<void> => {
      this.add(name);
      return delay(ms);
    };
    return {
      worthFromBytes,
      put: async (key, content) => {
        this.add('bucketBytes', Buffer.byteLength(content));
        await request('puts', LATENCY_MS.put);
        return blobs.put(key, content);
      },
      get: (key) => request('gets', LATENCY_MS.get).then(() => blobs.get(key)),
      has: (key) => request('puts', LATENCY_MS.get).then(() => blobs.has(key)),
      delete: (...keys) => delay(LATENCY_MS.put).then(() => blobs.delete(...keys)),
      deleteFolder: (folder) => request('puts', LATENCY_MS.get).then(() => blobs.deleteFolder(folder)),
    };
  }

  /** A write pays for the larger of the item before and after, even when its condition fails. */
  private countWrite(write: Write, times: number, held: boolean): void {
    const id = idOf(keyOf(write));
    const before = this.items.get(id);
    const after =
      'put' in write ? { bytes: bytesOf(toItem(write, 'twelve chars')), indexes: write.indexes } : undefined;
    this.add('writeUnits', times * units(Math.max(before?.bytes ?? 0, after?.bytes ?? 0), WRITE_UNIT));
    if (!held || 'check' in write) return;
    const stored = (item: Stored | undefined): number => (item ? item.bytes + ITEM_OVERHEAD : 0);
    this.add('tableBytes', stored(after) - stored(before));
    for (const index of INDEXES) {
      const [from, to] = [before, after].map((item) => item?.indexes?.[index] && idOf(item.indexes[index]));
      if (from === to) continue;
      const entry = (key: string | undefined): number => (key ? key.length + id.length + ITEM_OVERHEAD : 0);
      this.add('writeUnits', Number(Boolean(from)) + Number(Boolean(to)));
      this.add('tableBytes', entry(to) - entry(from));
    }
    if (after) this.items.set(id, after);
    else this.items.delete(id);
  }
}
