import { FAILURE_ACTIONS, type FailureAction } from '../../lib/model/status.js';
import type { Dice } from './dice.js';
import { POOL } from './pool.js';

/* Random flows, as plain data. The checks read dependencies from here, never from Millrace's own graph. */

export interface JobPlan {
  /** In full, as in `outer:inner`. */
  name: string;
  kind: 'job' | 'fanOut' | 'chunks' | 'embed';
  after: string[];
  members: JobPlan[];
  enclosing?: JobPlan | undefined;
  /** Subtasks, or a chunk step's records. */
  items: number;
  /** The chance that one call of its code throws. */
  flaky: number;
  longestMs: number;
  /** What its code does about `ctx.signal`. */
  heedsSignal: boolean;
  skipped: boolean;
  reduces: boolean;
  partitioned: boolean;
  /** Given to the builder as they are. */
  options: {
    retries?: number | undefined;
    subtaskRetries?: number | undefined;
    failover?: boolean | undefined;
    always?: boolean | undefined;
    timeout?: number | undefined;
    pool?: string | undefined;
    [other: string]: unknown;
  };
}

export interface FlowPlan {
  jobs: JobPlan[];
  failureAction: FailureAction;
  maxParallel: number | undefined;
  hasIdentity: boolean;
  schedule: { fires: number; overlap: string; catchUp: string } | undefined;
}

function ownOptions(dice: Dice, kind: JobPlan['kind'], partitioned: boolean): JobPlan['options'] {
  if (kind === 'chunks') {
    const workers = partitioned && { workers: dice.between(1, 2) };
    return { size: dice.between(1, 3), retryLimit: dice.maybe(0.3, 1), skipLimit: dice.maybe(0.3, 2), ...workers };
  }
  if (kind !== 'fanOut') return {};
  return {
    workers: dice.between(1, 3),
    concurrency: dice.between(1, 3),
    dispatch: dice.maybe(0.4, 'leastLoaded'),
    subtaskRetries: dice.maybe(0.3, 1),
    subtaskRetryDelay: dice.maybe(0.3, dice.pick([200, 25_000])),
    tolerate: dice.maybe(0.2, 1),
  };
}

function randomJob(dice: Dice, name: string, earlier: JobPlan[], pooled: boolean, enclosing?: JobPlan): JobPlan {
  const special = enclosing ? (['fanOut', 'chunks'] as const) : (['fanOut', 'fanOut', 'chunks', 'embed'] as const);
  const kind = dice.chance(0.3) ? dice.pick(special) : 'job';
  const partitioned = kind === 'chunks' && dice.chance(0.25);
  const job: JobPlan = {
    name,
    kind,
    enclosing,
    after: earlier.filter(() => dice.chance(0.45)).map((parent) => parent.name),
    members: [],
    items: dice.between(0, 5),
    flaky: dice.pick([0, 0, 0.1, 0.4]),
    longestMs: dice.pick(kind === 'job' ? [50, 500, 5000, 45_000] : [20, 200, kind === 'chunks' ? 15_000 : 1500]),
    heedsSignal: dice.chance(0.6),
    skipped: dice.chance(0.05),
    reduces: dice.chance(0.6),
    partitioned,
    options: { always: dice.maybe(0.08, true) },
  };
  if (kind === 'embed') job.members = randomJobs(dice, dice.between(1, 2), pooled, job);
  else
    Object.assign(job.options, ownOptions(dice, kind, partitioned), {
      retries: dice.maybe(0.3, dice.between(1, 2)),
      retryDelay: dice.maybe(0.3, dice.pick([300, 2500, 70_000])),
      failover: dice.maybe(0.25, true),
      timeout: dice.maybe(0.08, dice.pick([1000, 20_000])),
      pool: dice.maybe(pooled ? 0.6 : 0, POOL),
    });
  return job;
}

function randomJobs(dice: Dice, count: number, pooled: boolean, enclosing?: JobPlan): JobPlan[] {
  const jobs: JobPlan[] = [];
  const prefix = enclosing ? `${enclosing.name}:` : '';
  while (jobs.length < count) jobs.push(randomJob(dice, prefix + 'abcdefg'[jobs.length], jobs, pooled, enclosing));
  return jobs;
}

export function randomFlow(dice: Dice, pooled: boolean): FlowPlan {
  return {
    jobs: randomJobs(dice, dice.pick([1, 1, 1, 2, 2, 2, 3, 3, 4, 5]), pooled),
    failureAction: dice.pick(FAILURE_ACTIONS),
    maxParallel: dice.maybe(0.2, dice.between(1, 2)),
    hasIdentity: dice.chance(0.6),
    schedule: dice.maybe(0.35, {
      fires: dice.between(1, 3),
      overlap: dice.pick(['skip', 'allow', 'queue', 'replace', 'pipeline']),
      catchUp: dice.pick(['latest', 'all', 'none']),
    }),
  };
}

/** The flow after a deploy: it has a job more, in front so that every index moves, and may have lost its last. */
export function nextVersion(dice: Dice, flow: FlowPlan, pooled: boolean): FlowPlan {
  const kept = dice.chance(0.5) ? flow.jobs : flow.jobs.slice(0, -1);
  return { ...flow, jobs: [randomJob(dice, 'new', kept, pooled), ...kept] };
}

export function allJobs({ jobs }: FlowPlan): JobPlan[] {
  return jobs.flatMap((job) => [job, ...job.members]);
}

/** The jobs that must have ended before this one starts, with those inside them. */
export function parentsOf(flow: FlowPlan, job: JobPlan): JobPlan[] {
  const names = [...job.after, ...(job.enclosing?.after ?? [])];
  return allJobs(flow).filter(({ name, enclosing }) => names.includes(name) || names.includes(enclosing?.name ?? ''));
}

export function restsOn(flow: FlowPlan, job: JobPlan, name: string): boolean {
  if (job.name === name || job.enclosing?.name === name) return true;
  return parentsOf(flow, job).some((parent) => restsOn(flow, parent, name));
}

export function isCleanUp(job: JobPlan): boolean {
  return Boolean(job.options.always || job.enclosing?.options.always);
}
