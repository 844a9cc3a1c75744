import type { FlowGraph } from '../model/graph.js';
import { currentJob, type JobRecord, type RunRecord } from '../model/records.js';
import { ABSENT, type Key, queryAll, type Store, type Write } from '../ports/store.js';
import { ordinal, runPartition } from './keys.js';

const JOB_PREFIX = 'job/';

export function jobKey(run: string, job: number): Key {
  return { pk: runPartition(run), sk: JOB_PREFIX + ordinal(job) };
}

/** Every job of a run as it now stands, by index. */
export async function readJobs(store: Store, run: RunRecord, graph: FlowGraph): Promise<JobRecord[]> {
  const items = await queryAll<JobRecord>(store, { pk: runPartition(run.id), prefix: JOB_PREFIX });
  const stored = new Map(items.map(({ sk, data }) => [Number(sk.slice(JOB_PREFIX.length)), data]));
  return graph.jobs.map(({ index }) => currentJob(stored.get(index), run));
}

/** The jobs that hold one of a run's `maxParallel` slots. It changes in one transaction with the job's own record. */
export interface Slots {
  jobs: number[];
  version: number;
}

function slotsKey(run: string): Key {
  return { pk: runPartition(run), sk: 'slots' };
}

export async function readSlots(store: Store, run: RunRecord): Promise<Slots> {
  const { data: jobs = [], version = ABSENT } = (await store.get<number[]>(slotsKey(run.id))) ?? {};
  if (run.epoch === 0) return { jobs, version };
  // A retry reopens jobs with no write of theirs, and one that waits for its parents again must not keep them out.
  const holders = await store.getMany<JobRecord>(jobs.map((job) => jobKey(run.id, job)));
  return { jobs: jobs.filter((_, at) => currentJob(holders[at]?.data, run).status !== 'READY'), version };
}

/** The writes, if any, that make `job` hold a slot or not. */
export function setSlot(run: string, slots: Slots | undefined, job: number, holds: boolean): Write[] {
  if (!slots || slots.jobs.includes(job) === holds) return [];
  const data = holds ? [...slots.jobs, job] : slots.jobs.filter((other) => other !== job);
  return [{ put: slotsKey(run), data, expect: slots.version }];
}
