import * as z from 'zod';
import { lanesOf, type PoolInfo } from '../../model/pools.js';
import type { Queues } from '../../ports/queues.js';
import type { Services } from '../../runtime/services.js';
import { readPoolWorkers } from '../../store/pools.js';
import { operation, pageOf } from '../operation.js';
import { type PoolView, poolView, viewPoolWorker } from '../views/pool.js';

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

async function viewPool({ store, clock }: Services, queues: Queues, pool: PoolInfo): Promise<PoolView> {
  const [records, counts] = await Promise.all([
    readPoolWorkers(store, pool.name),
    Promise.all(lanesOf(pool).map((lane) => queues.count(lane))),
  ]);
  const workers = records.map((record) => viewPoolWorker(record, clock.now()));
  const live = workers.filter(({ status }) => status !== 'LOST');
  return {
    name: pool.name,
    spot: pool.spot ?? false,
    waiting: sum(counts.map(({ waiting }) => waiting)),
    slots: sum(live.map(({ slots }) => slots)),
    busy: sum(live.map(({ running }) => running.length)),
    workers,
  };
}

export const listPools = operation({
  summary: 'The worker pools, with their workers and load',
  method: 'get',
  path: '/pools',
  role: 'viewer',
  input: z.strictObject({}),
  output: pageOf(poolView).extend({
    local: z.boolean().describe('There are no pools: a job that names one runs on this machine'),
  }),
  async handle(services) {
    const { queues } = services;
    const items = queues ? await Promise.all(queues.pools.map((pool) => viewPool(services, queues, pool))) : [];
    return { items, cursor: null, local: !queues };
  },
});
