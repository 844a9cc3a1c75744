import pMap from 'p-map';
import { type Failure, IN_DOUBT } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import { isListening, type OutputFile } from '../../model/pools.js';
import type { JobRecord } from '../../model/records.js';
import { repeat, sleep } from '../../ports/clock.js';
import type { Item, Key } from '../../ports/store.js';
import type { WorkerInfo } from '../../sdk/pool.js';
import { jobKey } from '../../store/jobs.js';
import { logLength, logPartition, readLog } from '../../store/logs.js';
import { loadPayload } from '../../store/payloads.js';
import { readPoolWorkers, type Share, shareKey } from '../../store/pools.js';
import { deleteAll } from '../../store/retention.js';
import { Attempt, type Outcome } from '../attempt.js';
import { isLive, LeaseLost, newLease, Tenure } from '../lease.js';
import { type Invocation, readPass } from '../pass.js';
import type { Services } from '../services.js';
import { startWithFiles } from './job.js';

/*
 * The worker that takes a broadcast job leaves a share for each worker that is listening, itself included, and holds
 * the job's lease until they have ended. A share is claimed and leased like any other work.
 */

const POLL_MS = 500;
const SHARE_LOG_BYTES = 256 * 1024;
const SHARES_AT_ONCE = 16;

type Ended = NonNullable<Share['ended']>;

const died: Failure = { code: IN_DOUBT, message: 'It stopped before its share had ended.', permanent: true };

const logPartOf = (worker: string): string => `share-${worker}`;

function endOf(outcome: Outcome): Ended {
  const outputFiles = outcome.changes?.outputFiles;
  if (outcome.status === 'SUCCEEDED') return { output: outcome.output, outputFiles };
  return { error: outcome.status === 'FAILED' ? { ...outcome.error, stack: undefined } : died, outputFiles };
}

/** Does this worker's share, unless the broadcast is over or the share has been taken. */
export async function runShare(services: Services, item: Item<Share>, invocation: Invocation): Promise<void> {
  const { store, clock, host, report } = services;
  const { pk, sk, data: share, version } = item;
  const pass = await readPass(services, share.run);
  const broadcasting = async (): Promise<JobRecord | undefined> => {
    const job = (await store.get<JobRecord>(jobKey(share.run, share.job)))?.data;
    return job?.lease?.id === share.under ? job : undefined;
  };
  const job = await broadcasting();
  const record = { ...share, lease: newLease(services) };
  const isFree = job && !share.lease && !share.ended;
  if (isFree && (await store.write([{ put: { pk, sk }, data: record, expect: version }]))) {
    const tenure = new Tenure<Share>(services, { pk, sk }, record, version + 1);
    const node = pass.graph.at(share.job);
    const attempt = new Attempt({ pass, node, job, tenure, invocation, logPart: logPartOf(host?.name ?? '') });
    const follow = async (): Promise<void> => {
      if (!(await broadcasting())) attempt.supervisor.stop({ why: 'leaseLost' });
    };
    const cancel = repeat(clock, 4 * POLL_MS, follow, report);
    // The job's kind writes only `state` through the tenure, which a share has no use for and can hold.
    const outcome = await attempt.perform(() => startWithFiles(attempt as unknown as Attempt)).finally(cancel);
    try {
      await tenure.update((last) => ({ record: { ...last, lease: undefined, ended: endOf(outcome) } }));
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
    }
  }
  if (!(await broadcasting())) await store.write([{ delete: { pk, sk } }]);
}

/** Waits for every share to end. A worker that leaves before it has begun its share is left out. */
async function awaitShares(attempt: Attempt, pool: string, keys: Map<string, Key>): Promise<Map<string, Ended>> {
  const { services } = attempt.pass;
  const { store, clock } = services;
  const open = new Map(keys);
  const ends = new Map<string, Ended>();
  const look = async (): Promise<void> => {
    const workers = (await readPoolWorkers(store, pool)).filter((worker) => isListening(worker, clock.now()));
    const items = await store.getMany<Share>([...open.values()]);
    for (const [at, [name, key]] of [...open].entries()) {
      const { lease, ended } = items[at]?.data ?? {};
      const mayBegin = !attempt.supervisor.reason && workers.some((worker) => worker.name === name);
      if (!ended && (lease ? isLive(services, lease) : mayBegin)) continue;
      if (items[at] && !(await store.write([{ delete: key, expect: items[at].version }]))) continue;
      open.delete(name);
      if (ended || lease) ends.set(name, ended ?? { error: died });
    }
  };
  while (open.size > 0 && attempt.supervisor.reason?.why !== 'leaseLost') {
    await sleep(clock, POLL_MS);
    // Giving up here would fail the job while its shares go on.
    await look().catch(services.report);
  }
  return ends;
}

async function copyLog({ pass, log }: Attempt, worker: string): Promise<void> {
  const ref = { ...log.log, part: logPartOf(worker) };
  const from = Math.max(0, (await logLength(pass.services, ref)) - SHARE_LOG_BYTES);
  const { text } = await readLog(pass.services, ref, from, SHARE_LOG_BYTES);
  log.write(`[millrace] On worker ${worker}${from > 0 ? `, the last ${formatBytes(SHARE_LOG_BYTES)}` : ''}:\n${text}`);
  // Nothing else reads it, and no record leads retention to it.
  await deleteAll(pass.services.store, { pk: logPartition(ref) }).catch(pass.services.report);
}

async function gather(attempt: Attempt, ends: Map<string, Ended>): Promise<Outcome> {
  const { blobs } = attempt.pass.services;
  const outputs: Record<string, unknown> = {};
  const files: OutputFile[] = [];
  const sorted = [...ends].sort(([a], [b]) => a.localeCompare(b));
  for (const [name, { output, outputFiles }] of sorted) {
    outputs[name] = JSON.parse((await loadPayload(blobs, output)) ?? 'null');
    files.push(...JSON.parse((await loadPayload(blobs, outputFiles)) ?? '[]'));
  }
  const failures = sorted.flatMap(([name, { error }]) => (error ? { name, error } : []));
  const counts = { total: ends.size, succeeded: ends.size - failures.length, failed: failures.length };
  const changes = { counts, outputFiles: files.length > 0 ? await attempt.save(JSON.stringify(files)) : undefined };
  const fail = (error: Failure): Outcome => ({ status: 'FAILED', error, changes });
  const worst = failures.find(({ error }) => error.code === IN_DOUBT) ?? failures[0];
  if (worst) {
    const { name, error } = worst;
    const message = `It failed on ${failures.length} of ${ends.size} workers. On ${name}: ${error.message}`;
    const mayRepeat = error.code === IN_DOUBT && attempt.node.spec.failover;
    return mayRepeat ? { status: 'LOST', changes } : fail({ ...error, message });
  }
  if (ends.size === 0) return fail({ code: 'NoWorker', message: 'Every worker left before it began its share.' });
  const text = JSON.stringify(outputs);
  if (Buffer.byteLength(text) <= LIMITS.outputBytes)
    return { status: 'SUCCEEDED', output: await attempt.save(text), changes };
  const message = `The workers' outputs add up to more than the limit of ${formatBytes(LIMITS.outputBytes)}.`;
  return fail({ code: 'TooLarge', message, permanent: true });
}

/** An attempt of a broadcast job. Its output holds each worker's, by the worker's name. */
export async function broadcast(attempt: Attempt): Promise<Outcome> {
  const { pass, node, tenure, call } = attempt;
  const { store, clock, queues } = pass.services;
  const { name: self, pool } = call.worker as WorkerInfo;
  if (!queues) return gather(attempt, new Map([[self, endOf(await startWithFiles(attempt))]]));
  const workers = (await readPoolWorkers(store, pool)).filter((worker) => isListening(worker, clock.now()));
  const steadyOnly = node.spec.spot === false && workers.some(({ name, steady }) => name === self && steady);
  const keys = new Map(
    workers.filter(({ steady }) => steady || !steadyOnly).map(({ name }) => [name, shareKey(pool, name, tenure.id)]),
  );
  const share: Share = { run: pass.run.id, job: node.index, under: tenure.id };
  await store.writeMany([...keys.values()].map((key) => ({ put: key, data: share })));
  const ends = await awaitShares(attempt, pool, keys);
  await pMap(ends.keys(), (name) => copyLog(attempt, name).catch(pass.services.report), {
    concurrency: SHARES_AT_ONCE,
  });
  return gather(attempt, ends);
}
