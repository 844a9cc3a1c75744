import * as z from 'zod';
import type { PoolWorker } from '../../model/pools.js';
import { isoTime, time } from './common.js';

const poolWorkerView = z.object({
  name: z.string(),
  status: z.enum(['IDLE', 'BUSY', 'DRAINING', 'LOST']),
  steady: z.boolean().describe('It serves the jobs that opt out of Spot'),
  slots: z.int(),
  running: z.array(z.object({ run: z.string(), job: z.string(), startedAt: time })),
  barred: z.array(z.object({ run: z.string(), message: z.string() })).describe('Runs that it failed to prepare for'),
  cpu: z.number().describe("Its host's load average for each processor"),
  memory: z.number().describe("The share of its host's memory that is in use, from 0 to 1"),
  startedAt: time,
  seenAt: time,
});

export const poolView = z.object({
  name: z.string(),
  spot: z.boolean(),
  waiting: z.int().describe('About how many pieces of work wait in its queues'),
  slots: z.int().describe('Of the workers that are not lost'),
  busy: z.int().describe('How many of those slots are in use'),
  workers: z.array(poolWorkerView),
});

export type PoolView = z.infer<typeof poolView>;

function statusOf({ expiresAt, draining, running }: PoolWorker, now: number): PoolView['workers'][number]['status'] {
  if (expiresAt <= now) return 'LOST';
  if (draining) return 'DRAINING';
  return running.length > 0 ? 'BUSY' : 'IDLE';
}

export function viewPoolWorker(worker: PoolWorker, now: number): PoolView['workers'][number] {
  const { name, steady, slots, cpu, memory } = worker;
  return {
    name,
    status: statusOf(worker, now),
    steady,
    slots,
    running: worker.running.map((work) => ({ ...work, startedAt: isoTime(work.startedAt) })),
    barred: worker.barred.map(({ run, message }) => ({ run, message })),
    cpu,
    memory,
    startedAt: isoTime(worker.startedAt),
    seenAt: isoTime(worker.seenAt),
  };
}
