import { mustStop } from '../../model/admission.js';
import type { Payload } from '../../model/records.js';
import type { SpecOf } from '../../model/spec.js';
import type { ReduceHost, SplitHost } from '../../sandbox/entries/fan-out.js';
import { loadPayload } from '../../store/payloads.js';
import { stateHost } from '../kinds/job.js';
import type { Kind } from '../kinds/kind.js';
import { fanOutKey, type WorkerRecord } from './records.js';
import { workerCount } from './workers.js';

export const fanOut: Kind = {
  async start(attempt) {
    const { services, run } = attempt.pass;
    const { workers, concurrency } = attempt.node.spec as SpecOf<'fanOut'>;
    const ref = { run: run.id, job: attempt.node.index, attempt: attempt.job.attempts };
    const host: SplitHost = {
      async savePage(page, text) {
        await services.store.write([{ put: fanOutKey(ref, 'page', page), data: await attempt.save(text) }], {
          deferSync: true,
        });
      },
    };
    const counts = await attempt.enter('split', { workers, concurrency }, { ...host, ...stateHost(attempt) });
    return { status: 'OPEN', changes: { phase: 'map', counts: { ...counts, succeeded: 0, failed: 0 } } };
  },

  mayRepeat: (job) => job.phase !== 'reduce',
  summary: (node, job) => ({ workers: Array.from({ length: workerCount(node, job) }, (_, worker) => worker) }),

  async close({ services: { store, blobs }, run }, node, job) {
    const ref = { run: run.id, job: node.index, attempt: job.attempts };
    const keys = Array.from({ length: workerCount(node, job) }, (_, worker) => fanOutKey(ref, 'worker', worker));
    const workers = (await store.getMany<WorkerRecord>(keys)).flatMap((item) => item?.data ?? []);
    const sum = (field: 'succeeded' | 'failed'): number => workers.reduce((total, worker) => total + worker[field], 0);
    const changes = { counts: { total: job.counts?.total ?? 0, succeeded: sum('succeeded'), failed: sum('failed') } };
    if (mustStop(run, node)) return { status: 'KILLED', changes };
    const error = workers.find((worker) => worker.error)?.error;
    if (error) return { status: 'FAILED', error, changes };
    const host: ReduceHost = {
      async readPage(page) {
        const items = await store.getMany<Payload>([fanOutKey(ref, 'page', page), fanOutKey(ref, 'results', page)]);
        return Promise.all(items.map((item) => loadPayload(blobs, item?.data)));
      },
    };
    return {
      phase: 'reduce',
      async work(attempt) {
        const output = await attempt.enter('reduce', {}, { ...host, ...stateHost(attempt) });
        const { failed, total } = changes.counts;
        if (failed === 0) return { status: 'SUCCEEDED', output: await attempt.save(output), changes };
        return {
          status: 'FAILED',
          error: { code: 'SubtasksFailed', message: `${failed} of ${total} subtasks failed.` },
          changes,
        };
      },
    };
  },
};
