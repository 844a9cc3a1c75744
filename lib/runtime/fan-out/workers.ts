import { type Hold, mustStop } from '../../model/admission.js';
import { IN_DOUBT } from '../../model/errors.js';
import type { PassRef } from '../../model/events.js';
import type { JobNode } from '../../model/graph.js';
import type { Json } from '../../model/json.js';
import type { JobRecord, Payload } from '../../model/records.js';
import type { SpecOf } from '../../model/spec.js';
import { ABSENT, type Item } from '../../ports/store.js';
import type { WorkerHost } from '../../sandbox/entries/fan-out.js';
import { jobKey } from '../../store/jobs.js';
import { loadPayload } from '../../store/payloads.js';
import { Attempt } from '../attempt.js';
import { isLive, newLease, Tenure } from '../lease.js';
import { enterPass, type Invocation, type Pass } from '../pass.js';
import type { Services } from '../services.js';
import { held, wake } from '../waiting.js';
import { fanOutKey, type WorkerRecord } from './records.js';

export function workerCount(node: JobNode, job: JobRecord): number {
  return job.open ? Math.min((node.spec as SpecOf<'fanOut'>).workers, job.counts?.pages ?? 0) : 0;
}

async function readWorker({ services: { store }, run }: Pass, node: JobNode, worker: number) {
  const { data: job } = (await store.get<JobRecord>(jobKey(run.id, node.index))) as Item<JobRecord>;
  const ref = { run: run.id, job: node.index, attempt: job.attempts };
  const key = fanOutKey(ref, 'worker', worker);
  return { job, ref, key, item: await store.get<WorkerRecord>(key) };
}

export async function holdOnWorker(pass: Pass, node: JobNode, worker: number): Promise<Hold | undefined> {
  const { item } = await readWorker(pass, node, worker);
  return isLive(pass.services, item?.data.lease) ? { on: 'worker', job: node.index, worker } : undefined;
}

/** One iteration of a fan-out's Map state. */
export async function workStep(
  services: Services,
  at: PassRef,
  index: number,
  worker: number,
  invocation: Invocation,
): Promise<Json> {
  const { store, blobs } = services;
  const pass = await enterPass(services, at);
  const node = pass.graph.at(index);
  const hold: Hold = { on: 'worker', job: index, worker };
  const { job, ref, key, item } = await readWorker(pass, node, worker);
  if (isLive(services, item?.data.lease)) throw held(hold);
  if (item || !job.open || mustStop(pass.run, node)) return {};

  const record: WorkerRecord = {
    lease: newLease(services),
    succeeded: 0,
    failed: 0,
    error: { code: IN_DOUBT, message: 'A worker died.', permanent: true },
  };
  if (!(await store.write([{ put: key, data: record, expect: ABSENT }]))) throw held(hold);
  const tenure = new Tenure(services, key, record, 1);
  const attempt = new Attempt({ pass, node, job, tenure, invocation, logPart: `worker-${worker}` });
  let page = worker - workerCount(node, job);
  const host: WorkerHost = {
    async nextPage() {
      page += workerCount(node, job);
      return loadPayload(blobs, (await store.get<Payload>(fanOutKey(ref, 'page', page)))?.data);
    },
    async saveResults(text, succeeded, failed) {
      const along = [{ put: fanOutKey(ref, 'results', page), data: await attempt.save(text) }];
      await tenure.update((before) => ({
        record: { ...before, succeeded: before.succeeded + succeeded, failed: before.failed + failed },
        along,
      }));
    },
  };
  const outcome = await attempt.perform(async () => {
    await attempt.enter('work', { concurrency: (node.spec as SpecOf<'fanOut'>).concurrency }, host);
    return { status: 'SUCCEEDED' };
  });
  await tenure.update((before) => ({
    record: { ...before, lease: undefined, error: 'error' in outcome ? outcome.error : undefined },
  }));
  await wake(services, at.run, hold);
  return {};
}
