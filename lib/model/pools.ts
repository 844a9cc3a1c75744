import { type Problem, problemAt } from './errors.js';
import type { Step } from './events.js';
import type { FlowSpec, JobSpec } from './spec.js';
import { suggest } from './suggest.js';

/** A name on AWS, where it is part of a queue's. Local mode takes any. */
export const POOL_NAME = /^[A-Za-z][A-Za-z0-9_-]{0,31}$/;

/** A pool of a deployment. One that uses Spot has a second, steady queue for the jobs that opt out. */
export interface PoolInfo {
  name: string;
  spot?: boolean | undefined;
}

/** One of a pool's queues. */
export interface Lane {
  pool: string;
  steady: boolean;
}

/** Marks a record whose next piece of work waits for a pool's worker. The write that takes the lease removes it. */
export interface Queued extends Lane {
  at: number;
  sentAt: number;
}

/** A queue's message. It holds only ids: the store says whether there is work. */
export type Ticket = { run: string } & Exclude<Step, { op: 'end' }>;

/** What a worker says of itself, every few seconds. */
export interface PoolWorker extends Lane {
  name: string;
  slots: number;
  running: { run: string; job: string; startedAt: number }[];
  /** Runs that it does not serve, because its start task or their preparation failed. */
  barred: { run: string; epoch: number; message: string }[];
  draining: boolean;
  /** It is a task of the pool's own service, and not on a host of the user's. */
  onFargate?: boolean | undefined;
  /** Of its host, where 1 is all. */
  cpu: number;
  memory: number;
  startedAt: number;
  /** When it last had work, or started. */
  busyAt: number;
  seenAt: number;
  /** It counts as lost from then on. */
  expiresAt: number;
}

/** Where one part of a job runs. A fan-out's split and reduce may have another place than its subtasks. */
export function poolOf(spec: JobSpec, op: Ticket['op']): string | undefined {
  if (spec.kind !== 'fanOut' || op === 'work' || spec.coordinatorPool === undefined) return spec.pool;
  return spec.coordinatorPool || undefined;
}

export function poolsOf(spec: JobSpec): string[] {
  return [...new Set([poolOf(spec, 'job'), poolOf(spec, 'work')])].filter((pool) => pool !== undefined);
}

const pooled = new WeakMap<FlowSpec, boolean>();

export function usesPools(flow: FlowSpec): boolean {
  if (!pooled.has(flow))
    pooled.set(
      flow,
      flow.jobs.some((job) => poolsOf(job).length > 0),
    );
  return pooled.get(flow) === true;
}

export function lanesOf({ name: pool, spot }: PoolInfo): Lane[] {
  return (spot ? [false, true] : [false]).map((steady) => ({ pool, steady }));
}

export function isListening(worker: PoolWorker, now: number): boolean {
  return worker.expiresAt > now && !worker.draining;
}

export interface OutputFile {
  address: string;
  bytes: number;
}

/** Everything that registration must refuse where only `known` pools exist. */
export function unknownPools(flows: readonly FlowSpec[], known: readonly string[]): Problem[] {
  const users = new Map<string, JobSpec>();
  for (const job of flows.flatMap(({ jobs }) => jobs))
    for (const pool of poolsOf(job)) if (!known.includes(pool) && !users.has(pool)) users.set(pool, job);
  return [...users].map(([pool, job]) => {
    const hint = known.length > 0 ? `${suggest(pool, [...known])} ` : '';
    const message = `Job "${job.name}" names the pool "${pool}", which this deployment does not have.`;
    return problemAt(job.source, `${message} ${hint}The stack adds one with addPool.`);
  });
}
