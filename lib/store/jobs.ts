import { type FlowGraph, precedingJobs } from '../model/graph.js';
import { currentJob, type JobRecord, type RunRecord } from '../model/records.js';
import { isFinal } from '../model/status.js';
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

export async function readSlots(store: Store, run: RunRecord, graph: FlowGraph): Promise<Slots> {
  const { data: holders = [], version = ABSENT } = (await store.get<number[]>(slotsKey(run.id))) ?? {};
  if (run.epoch === 0 || holders.length === 0) return { jobs: holders, version };
  // A retry may reopen what a holder follows. No pass reaches the holder until that has run, so it must not keep it out.
  const jobs = await readJobs(store, run, graph);
  const isReached = (holder: number): boolean =>
    [...precedingJobs(graph.at(holder))].every(({ index }) => isFinal((jobs[index] as JobRecord).status));
  return { jobs: holders.filter((holder) => jobs[holder]?.lease || isReached(holder)), version };
}

/** The writes, if any, that make `job` hold a slot or not. */
export function setSlot(run: string, slots: Slots | undefined, job: number, holds: boolean): Write[] {
  if (!slots || slots.jobs.includes(job) === holds) return [];
  const data = holds ? [...slots.jobs, job] : slots.jobs.filter((other) => other !== job);
  return [{ put: slotsKey(run), data, expect: slots.version }];
}
