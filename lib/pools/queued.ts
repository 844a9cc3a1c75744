import { isListening, type Queued, usesPools } from '../model/pools.js';
import type { JobRecord, RunRecord } from '../model/records.js';
import { isFinal } from '../model/status.js';
import { sealedOf } from '../model/subtasks/records.js';
import type { Key } from '../ports/store.js';
import { LEASE_MS } from '../runtime/lease.js';
import type { Pass } from '../runtime/pass.js';
import type { PoolStep } from '../runtime/pools/dispatch.js';
import type { Services } from '../runtime/services.js';
import { jobKey, readJobs } from '../store/jobs.js';
import { readPoolWorkers } from '../store/pools.js';
import { readWorkers, workerKey } from '../store/subtasks.js';

/** In a queue that is never empty, a lost message cannot be told from one that waits its turn. */
const RESEND_REGARDLESS_MS = 60 * 60_000;

type RunFacts = Omit<Pass, 'runVersion'>;

interface QueuedWork {
  step: PoolStep;
  key: Key;
  queued: Queued;
}

/** All of a run's work that waits for a pool. */
async function queuedWork({ services, run, graph }: RunFacts, jobs: readonly JobRecord[]): Promise<QueuedWork[]> {
  const ofJob = async (record: JobRecord, job: number): Promise<QueuedWork[]> => {
    const { queued, open } = record;
    if (queued && !isFinal(record.status))
      return [{ step: { op: open ? 'close' : 'job', job }, key: jobKey(run.id, job), queued }];
    const sealed = open && graph.at(job).spec.kind === 'fanOut' && sealedOf(record);
    if (!sealed) return [];
    return (await readWorkers(services.store, sealed)).flatMap((part, worker) =>
      part?.queued ? { step: { op: 'work', job, worker }, key: workerKey(sealed, worker), queued: part.queued } : [],
    );
  };
  return (await Promise.all(jobs.map(ofJob))).flat();
}

/** Remembers the answer for each key, so that many jobs of one pool cost one question. */
function byKey<T>(): (key: string, ask: () => Promise<T>) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (key, ask) => answers.get(key) ?? (answers.set(key, ask()).get(key) as Promise<T>);
}

/** Sends a message again for work that is still queued although its queue holds none. */
export async function resendLost(services: Services, run: RunRecord): Promise<void> {
  const { store, queues, clock } = services;
  const graph = await services.flows.get(run);
  if (!queues || !usesPools(graph.spec)) return;
  const counted = byKey<{ waiting: number; received: number }>();
  for (const { step, key, queued } of await queuedWork({ services, run, graph }, await readJobs(store, run, graph))) {
    const age = clock.now() - queued.sentAt;
    if (age < LEASE_MS) continue;
    const { waiting, received } = await counted(`${queued.steady}/${queued.pool}`, () => queues.count(queued));
    if (waiting + received > 0 && age < RESEND_REGARDLESS_MS) continue;
    const item = await store.get<{ queued?: Queued }>(key);
    if (item?.data.queued?.sentAt !== queued.sentAt) continue;
    const data = { ...item.data, queued: { ...queued, sentAt: clock.now() } };
    if (await store.write([{ put: key, data, expect: item.version }]))
      await queues.send(queued, { run: run.id, ...step });
  }
}

/** What each job with work in a pool's queue is waiting for, by the job's index. */
export async function describeQueued(pass: RunFacts, jobs: readonly JobRecord[]): Promise<Map<number, string>> {
  const { services, run, graph } = pass;
  const reasons = new Map<number, string>();
  if (run.ended || !services.queues || !usesPools(graph.spec)) return reasons;
  const listed = byKey<Awaited<ReturnType<typeof readPoolWorkers>>>();
  for (const { step, queued } of await queuedWork(pass, jobs)) {
    const { pool, steady } = queued;
    const workers = (await listed(pool, () => readPoolWorkers(services.store, pool))).filter(
      (worker) => worker.steady === steady && isListening(worker, services.clock.now()),
    );
    const worker = `${steady ? 'steady ' : ''}worker of pool "${pool}"`;
    reasons.set(step.job, workers.length > 0 ? `a free ${worker}` : `a ${worker}; no worker is listening`);
  }
  return reasons;
}
