import { isCleanUp, type JobNode } from './graph.js';
import type { JobRecord, RunRecord } from './records.js';
import { retryDelayOf } from './run-settings.js';
import { type FinalRunStatus, isBad, isFinal, isGood, type JobStatus, type Trigger } from './status.js';

/** What a held state waits for. Whoever changes that thing wakes the waiters of its topic. */
export type Hold =
  | { on: 'job'; job: number; run?: string }
  | { on: 'worker'; job: number; worker: number }
  | { on: 'slot' }
  | { on: 'resume' }
  /** The end of the runs that this one is queued behind. */
  | { on: 'turn' }
  | { on: 'time'; until: number };

export type Admission =
  /** The job is final: a second pass repeats nothing. */
  | { verdict: 'done' }
  /** Its parts are under way, so the machine goes on to them. */
  | { verdict: 'open' }
  /** Its worker died during an attempt. */
  | { verdict: 'lost' }
  | { verdict: 'end'; status: JobStatus; belowFailure?: boolean; unmet?: true }
  /** It is released, but cannot start yet. */
  | { verdict: 'queue'; notBefore?: number; belowFailure?: boolean }
  | { verdict: 'hold'; hold: Hold }
  | { verdict: 'run'; belowFailure?: boolean };

export interface AdmissionFacts {
  run: RunRecord;
  node: JobNode;
  job: JobRecord;
  /** In the order of `node.parents`. */
  parents: readonly JobRecord[];
  enclosing: JobRecord | undefined;
  leaseIsLive: boolean;
  slotIsFree: boolean;
  /** What the job waits for in an earlier run of its flow. */
  earlier?: Hold | undefined;
  /** The job has a condition, and its siblings' outputs do not meet it. */
  unmet?: boolean | undefined;
  now: number;
}

/** Whether the run's kill, or its cancelImmediately, reaches this job. */
export function mustStop(run: RunRecord, node: JobNode): boolean {
  return run.stopping === 'force' || (run.stopping !== undefined && !isCleanUp(node));
}

/** Whether a graceful stop reaches this job. */
export function mustWindDown(run: RunRecord, node: JobNode): boolean {
  return run.windingDown === true && !isCleanUp(node);
}

function mayNotStart(run: RunRecord, node: JobNode): boolean {
  if (mustStop(run, node) || mustWindDown(run, node)) return true;
  return run.failed === true && run.failureAction !== 'finishPossible' && !isCleanUp(node);
}

function passesFailure(parent: JobRecord): boolean {
  return isBad(parent.status) || parent.belowFailure === true;
}

const TRIGGER_HOLDS: Record<Trigger, (parents: readonly JobRecord[]) => boolean> = {
  all_success: (parents) => !parents.some(passesFailure),
  all_done: () => true,
  all_failed: (parents) => parents.every(passesFailure),
  one_success: (parents) => parents.length === 0 || !parents.every(passesFailure),
  one_failed: (parents) => parents.length === 0 || parents.some(passesFailure),
};

function admitQueued({ run, node, job, earlier, slotIsFree, now }: AdmissionFacts): Admission {
  if (mustStop(run, node)) return { verdict: 'end', status: 'KILLED' };
  if (mustWindDown(run, node)) return { verdict: 'end', status: 'CANCELLED' };
  if (earlier) return { verdict: 'hold', hold: earlier };
  if (job.notBefore !== undefined && job.notBefore > now)
    return { verdict: 'hold', hold: { on: 'time', until: job.notBefore } };
  return slotIsFree ? { verdict: 'run', belowFailure: job.belowFailure } : { verdict: 'hold', hold: { on: 'slot' } };
}

function admitReady({
  run,
  node,
  job,
  parents,
  enclosing,
  unmet,
  earlier,
  slotIsFree,
  now,
}: AdmissionFacts): Admission {
  if (node.enclosing && enclosing && !enclosing.open) {
    if (!isFinal(enclosing.status)) return { verdict: 'hold', hold: { on: 'job', job: node.enclosing.index } };
    if (job.keptAs) return { verdict: 'end', status: job.keptAs, belowFailure: passesFailure(enclosing) || undefined };
    return { verdict: 'end', status: isGood(enclosing.status) ? 'SKIPPED' : 'CANCELLED' };
  }
  const unfinished = node.parents.find((_, at) => !isFinal((parents[at] as JobRecord).status));
  if (unfinished) return { verdict: 'hold', hold: { on: 'job', job: unfinished.index } };
  // A run that is stopped in the queue never began, so not even its clean-up jobs run.
  if (earlier?.on === 'turn' && (run.stopping || run.windingDown))
    return { verdict: 'end', status: job.keptAs ?? 'CANCELLED' };
  if (earlier?.on === 'turn') return { verdict: 'hold', hold: earlier };
  if (run.paused) return { verdict: 'hold', hold: { on: 'resume' } };

  const { trigger = 'all_success', always } = node.spec;
  const triggered = TRIGGER_HOLDS[trigger](parents);
  const belowFailure = (!triggered && parents.some(passesFailure)) || undefined;
  if (job.keptAs) return { verdict: 'end', status: job.keptAs, belowFailure };
  if (run.disabled.includes(node.name)) return { verdict: 'end', status: 'SKIPPED', belowFailure };
  if (mayNotStart(run, node) || (!triggered && !always)) return { verdict: 'end', status: 'CANCELLED' };
  if (unmet) return { verdict: 'end', status: 'CANCELLED', unmet };

  const retryDelay = retryDelayOf(run, node);
  const failedAt = job.epoch === run.epoch ? job.pastAttempts?.at(-1)?.endedAt : undefined;
  const notBefore = retryDelay && failedAt !== undefined ? failedAt + retryDelay : now;
  if (notBefore > now) return { verdict: 'queue', notBefore, belowFailure };
  return { verdict: slotIsFree && !earlier ? 'run' : 'queue', belowFailure };
}

/** The one rule for what becomes of a job when a pass reaches it. */
export function admit(facts: AdmissionFacts): Admission {
  const { job, node } = facts;
  if (isFinal(job.status)) return { verdict: 'done' };
  if (job.lease)
    return facts.leaseIsLive ? { verdict: 'hold', hold: { on: 'job', job: node.index } } : { verdict: 'lost' };
  if (job.open) return facts.slotIsFree ? { verdict: 'open' } : { verdict: 'hold', hold: { on: 'slot' } };
  return job.status === 'READY' ? admitReady(facts) : admitQueued(facts);
}

/** A failure is absorbed, and the failure action does not apply, when every child has asked to see failures. */
export function isAbsorbed(node: JobNode): boolean {
  return (
    node.children.length > 0 && node.children.every(({ spec }) => (spec.trigger ?? 'all_success') !== 'all_success')
  );
}

/** How a flow, embedded or not, ends once the jobs directly inside it are final. */
export function flowOutcome(members: readonly { node: JobNode; job: JobRecord }[]): FinalRunStatus {
  if (members.some(({ job }) => job.fatal)) return 'FAILED';
  return members.some(({ node, job }) => node.children.length === 0 && passesFailure(job)) ? 'KILLED' : 'SUCCEEDED';
}

/** What keeps a run from ending, if anything. */
export function holdOnEnd(run: RunRecord, jobs: readonly JobRecord[]): Hold | undefined {
  const unfinished = jobs.findIndex((job) => !isFinal(job.status));
  if (unfinished >= 0) return { on: 'job', job: unfinished };
  return run.paused ? { on: 'resume' } : undefined;
}
