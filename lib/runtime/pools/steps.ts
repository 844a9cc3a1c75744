import type { JobRecord } from '../../model/records.js';
import { jobKey, setSlot } from '../../store/jobs.js';
import type { Attempt, Outcome } from '../attempt.js';
import type { Facts } from '../facts.js';
import { settleJob } from '../job-writes.js';
import type { Pass } from '../pass.js';
import { held } from '../waiting.js';
import { broadcast } from './broadcast.js';
import { enqueue, queueFailure } from './dispatch.js';
import { startWithFiles } from './job.js';

/** Hands the job's next piece of work to its pool and is held until a worker has done it, or fails it at its queueTimeout. */
export async function queueJob(
  pass: Pass,
  facts: Facts,
  op: 'job' | 'close',
  belowFailure = facts.job.belowFailure,
): Promise<JobRecord | undefined> {
  const { node, job, version, slots } = facts;
  const { id, epoch } = pass.run;
  const error = queueFailure(pass, node, job.queued);
  if (error) return settleJob(pass, facts, { status: 'FAILED', error });
  if (job.queued) throw held({ on: 'job', job: node.index });
  const status = job.status === 'READY' ? 'QUEUED' : job.status;
  const record: JobRecord = { ...job, status, notBefore: undefined, belowFailure, epoch };
  // It takes its slot now, so that no worker receives a job that may not start.
  const along = setSlot(id, slots, node.index, true);
  await enqueue(pass, { op, job: node.index }, { key: jobKey(id, node.index), record, version, along });
  return undefined;
}

/** An attempt of a job that has a pool, on the machine that has claimed it. */
export function startOnPool(attempt: Attempt): Promise<Outcome> {
  return attempt.node.spec.broadcast ? broadcast(attempt) : startWithFiles(attempt);
}
