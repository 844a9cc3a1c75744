import { admit, type Hold } from '../model/admission.js';
import { type PassRef, Signal } from '../model/events.js';
import type { JobNode } from '../model/graph.js';
import type { Json } from '../model/json.js';
import { CONTINUED, isOwnFailure, type JobRecord } from '../model/records.js';
import { isFinal } from '../model/status.js';
import { sleep } from '../ports/clock.js';
import type { WriteOptions } from '../ports/store.js';
import { jobKey, setSlot } from '../store/jobs.js';
import { Attempt, type Outcome } from './attempt.js';
import { type Facts, readFacts } from './facts.js';
import { kindOf } from './kinds/index.js';
import { type Change, LeaseLost, newLease, Tenure } from './lease.js';
import { enterPass, type Invocation, type Pass } from './pass.js';
import { broadcast } from './pools/broadcast.js';
import { enqueue, poolFor, queueFailure } from './pools/dispatch.js';
import { startWithFiles } from './pools/job.js';
import type { Services } from './services.js';
import { settlement } from './settle.js';
import { held, SHORT_DELAY_MS, wakeAfterJob } from './waiting.js';

/** For writes that start no user code: the next claim, or the run's end, makes them durable. */
const DEFERRED: WriteOptions = { deferSync: true };

/** Writes the job's record if it is still as the facts say. */
export function writeJob(
  { services, run }: Pass,
  facts: Facts,
  { record, along = [] }: Change<JobRecord>,
  options?: WriteOptions,
): Promise<boolean> {
  return services.store.write(
    [{ put: jobKey(run.id, facts.node.index), data: record, expect: facts.version }, ...along],
    options,
  );
}

/** Takes the lease, does `work` and records its outcome. Returns the new record, or undefined if another came first. */
export async function attemptJob(
  pass: Pass,
  facts: Facts,
  claimed: JobRecord,
  invocation: Invocation,
  work: (attempt: Attempt) => Promise<Outcome>,
): Promise<JobRecord | undefined> {
  const { services, run } = pass;
  const { node } = facts;
  const job = { ...claimed, lease: newLease(services) };
  if (invocation.seat) Object.assign(job, { queued: undefined, worker: services.host?.name });
  if (!(await writeJob(pass, facts, { record: job, along: setSlot(run.id, facts.slots, node.index, true) })))
    return undefined;
  const tenure = new Tenure<JobRecord>(services, jobKey(run.id, node.index), job, facts.version + 1);
  const outcome = await new Attempt({ pass, node, job, parents: facts.parents, tenure, invocation }).perform(work);
  try {
    return await tenure.update(
      (record) => settlement(pass, node, record, outcome, kindOf(node).mayRepeat(record, node)),
      DEFERRED,
    );
  } catch (error) {
    if (error instanceof LeaseLost) return undefined;
    throw error;
  }
}

/** Records an outcome that took no work to find. Returns undefined if the record has moved on. */
export async function settleJob(
  pass: Pass,
  facts: Facts,
  outcome: Outcome,
  job = facts.job,
): Promise<JobRecord | undefined> {
  if (job.lease) await pass.services.sandbox.endOrphans(job.lease.id);
  const change = await settlement(pass, facts.node, job, outcome, kindOf(facts.node).mayRepeat(job, facts.node));
  return (await writeJob(pass, facts, change, DEFERRED)) ? change.record : undefined;
}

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

async function work(attempt: Attempt): Promise<Outcome> {
  const isAsked = attempt.node.spec.when && attempt.job.phase !== CONTINUED;
  if (isAsked && !(await attempt.enter('when', {}))) return { status: 'SKIPPED' };
  if (attempt.node.spec.pool === undefined) return kindOf(attempt.node).start(attempt);
  return attempt.node.spec.broadcast ? broadcast(attempt) : startWithFiles(attempt);
}

/** Makes the attempt of a job that admission lets run. */
export function startJob(
  pass: Pass,
  facts: Facts,
  belowFailure: boolean | undefined,
  invocation: Invocation,
): Promise<JobRecord | undefined> {
  const { job, node, now } = facts;
  if (job.phase === CONTINUED) return attemptJob(pass, facts, { ...job, epoch: pass.run.epoch }, invocation, work);
  const running: JobRecord = {
    ...job,
    status: 'RUNNING',
    attempts: job.attempts + 1,
    epoch: pass.run.epoch,
    startedAt: now,
    notBefore: undefined,
    belowFailure,
  };
  if (node.spec.kind === 'embed' && !node.spec.when) return settleJob(pass, facts, { status: 'OPEN' }, running);
  return attemptJob(pass, facts, running, invocation, work);
}

/** What the state returns, or the failure action that it throws for the machine's Catch logic. */
export async function leaveJob(pass: Pass, node: JobNode, job: JobRecord): Promise<Json> {
  await wakeAfterJob(pass, node);
  const { run } = pass;
  if (isOwnFailure(job) && !run.stopping) {
    const action = (
      {
        finishCurrent: 'FinishCurrent',
        finishPossible: 'FinishPossible',
        cancelImmediately: 'CancelImmediately',
      } as const
    )[run.failureAction];
    throw new Signal(action, `Job "${node.name}" failed: ${job.error?.message}`);
  }
  return { status: job.status, ...kindOf(node).summary?.(node, job) };
}

/** Leaves the state by way of its retry: the machine waits out the delay and enters the job's state again. */
export async function retryLater(pass: Pass, node: JobNode): Promise<never> {
  await wakeAfterJob(pass, node);
  throw new Signal('Retrying', `Job "${node.name}" failed and will be tried again.`);
}

async function waitOut({ services }: Pass, hold: Hold): Promise<void> {
  const left = hold.on === 'time' ? hold.until - services.clock.now() : Number.POSITIVE_INFINITY;
  if (left > SHORT_DELAY_MS) throw held(hold);
  await sleep(services.clock, left);
}

/** The state that carries a job's name. It acts on admission until the job is final, open or held. */
export async function jobStep(services: Services, at: PassRef, index: number, invocation: Invocation): Promise<Json> {
  // A second attempt gets an invocation, and so a time limit, of its own.
  let attempted = false;
  for (;;) {
    const pass = await enterPass(services, at);
    const node = pass.graph.at(index);
    const facts = await readFacts(pass, node);
    const { job, now } = facts;
    const { epoch } = pass.run;
    const admission = admit(facts);
    let settled: JobRecord | undefined;
    switch (admission.verdict) {
      case 'done':
        return leaveJob(pass, node, job);
      case 'open':
        // Rewriting the record keeps an older pass from closing what a retry has just reopened inside.
        if (job.epoch === epoch || (await writeJob(pass, facts, { record: { ...job, epoch } }, DEFERRED)))
          settled = job;
        break;
      case 'lost':
        settled = await settleJob(pass, facts, { status: 'LOST' });
        break;
      case 'end': {
        const endedAt = job.keptAs ? job.endedAt : now;
        const { status, belowFailure, unmet } = admission;
        const record = { ...job, status, belowFailure, unmet, epoch, endedAt };
        const along = setSlot(pass.run.id, facts.slots, index, false);
        if (await writeJob(pass, facts, { record, along }, DEFERRED)) settled = record;
        break;
      }
      case 'queue': {
        const { notBefore, belowFailure } = admission;
        await writeJob(pass, facts, { record: { ...job, status: 'QUEUED', notBefore, belowFailure, epoch } }, DEFERRED);
        break;
      }
      case 'hold':
        if (attempted && admission.hold.on === 'time') return retryLater(pass, node);
        await waitOut(pass, admission.hold);
        break;
      case 'run':
        if (attempted) return retryLater(pass, node);
        settled = poolFor(pass, node, 'job')
          ? await queueJob(pass, facts, 'job', admission.belowFailure)
          : await startJob(pass, facts, admission.belowFailure, invocation);
        attempted = settled !== undefined && Boolean(node.spec.retries);
        break;
    }
    if (!settled) continue;
    if (settled.open || isFinal(settled.status)) return leaveJob(pass, node, settled);
    await wakeAfterJob(pass, node);
    // Nothing holds a job that has yielded, so its "waits" state hands it straight to a new invocation.
    if (settled.phase === CONTINUED) throw held({ on: 'job', job: index });
  }
}
