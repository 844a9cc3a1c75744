import type { Failure } from '../model/errors.js';
import type { PoolWorker } from '../model/pools.js';
import type { Lease, Payload } from '../model/records.js';
import { type Item, type Key, queryAll, type Store, type Write } from '../ports/store.js';
import { type Expiring, putExpiring } from './expiring.js';

/** How long a worker that went silent stays in the list. */
const LOST_LISTED_MS = 60 * 60_000;

/** It has no slash, so no grant or fence that is made for projects matches it. */
export function poolPartition(pool: string): string {
  return `#pool:${pool}`;
}

export function poolWorkerKey(pool: string, name: string): Key {
  return { pk: poolPartition(pool), sk: `worker/${name}` };
}

export function putPoolWorker(worker: PoolWorker): Write {
  return putExpiring(poolWorkerKey(worker.pool, worker.name), {
    until: worker.expiresAt + LOST_LISTED_MS,
    value: worker,
  });
}

export async function readPoolWorkers(store: Store, pool: string): Promise<PoolWorker[]> {
  const items = await queryAll<Expiring<PoolWorker>>(store, { pk: poolPartition(pool), prefix: 'worker/' });
  return items.map(({ data }) => data.value);
}

/** One worker's part of a broadcast job. */
export interface Share {
  run: string;
  job: number;
  /** The id of the lease under which the job is broadcast. A share does not outlive it. */
  under: string;
  lease?: Lease | undefined;
  ended?: { output?: Payload | undefined; outputFiles?: Payload | undefined; error?: Failure | undefined } | undefined;
}

export function shareKey(pool: string, worker: string, under: string): Key {
  return { pk: poolPartition(pool), sk: `share/${worker}/${under}` };
}

export function readShares(store: Store, pool: string, worker: string): Promise<Item<Share>[]> {
  const { pk, sk: prefix } = shareKey(pool, worker, '');
  return queryAll(store, { pk, prefix });
}
