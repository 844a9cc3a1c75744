import type { Duration } from '../model/duration.js';
import type { Log } from './context.js';
import type { Awaitable, CommandArguments } from './options.js';

/** The pool's worker on which code runs. Its folders exist, and are on that machine alone. */
export interface WorkerInfo {
  readonly name: string;
  readonly pool: string;
  /** Lasts as long as the worker. The start task runs in it. */
  readonly folder: string;
  /** Shared by the run's jobs on this worker. The preparation and the release run in it. */
  readonly runFolder: string;
  /** Empty at first, and removed with the attempt. Input files go into it, and output files come from it. */
  readonly attemptFolder: string;
}

export interface StartContext {
  readonly worker: Omit<WorkerInfo, 'runFolder' | 'attemptFolder'>;
  readonly log: Log;
  readonly signal: AbortSignal;
}

export interface RunTaskContext<Params> extends StartContext {
  readonly worker: Omit<WorkerInfo, 'attemptFolder'>;
  readonly run: string;
  readonly params: Params;
}

/** A line of shell, a program and its arguments, or a function. */
export type PoolTask<Ctx> = string | CommandArguments | { task(ctx: Ctx): Awaitable<unknown> }['task'];

export interface PoolOptions {
  /** Every job of the project runs there unless it says otherwise. The entry file must export the pool. */
  default?: boolean;
  /** Runs once on each worker, before the project's first job there. */
  start?: PoolTask<StartContext>;
  /** For the pool's jobs that have none of their own. */
  queueTimeout?: Duration;
}

/** A symbol in the registry, because a project and the runner may each hold a copy of this module. */
export const POOL: unique symbol = Symbol.for('millrace.pool');

/** A pool of workers, as `pool` declares it. */
export interface Pool {
  readonly name: string;
  readonly [POOL]: { options: PoolOptions; origin: Error };
}

/** Says what a project wants of a pool. A job that wants nothing of it can give the bare name. */
export function pool(name: string, options: PoolOptions = {}): Pool {
  return { name, [POOL]: { options, origin: new Error() } };
}

export function isPool(value: unknown): value is Pool {
  return typeof value === 'object' && value !== null && POOL in value;
}

/** Where jobs run. On a flow or an embedded flow, these are defaults for the jobs inside. */
export interface Placement {
  /** Run on a worker pool rather than on Lambda. False is Lambda, whatever the default. */
  pool?: Pool | string | false;
  /** Fail if no worker has taken the work after this long. @default no limit */
  queueTimeout?: Duration;
  /** False keeps the work off the Spot workers of a Fargate pool. */
  spot?: boolean;
}

/** Addresses, by the path that each file gets in the attempt's folder. */
type InputFiles = Record<string, string | URL>;

export interface OutputFiles {
  /** Glob patterns, from the attempt's folder. */
  pattern: string | readonly string[];
  /** A folder, as in `s3://bucket/reports/`. Each file keeps its path below it. */
  to: string | URL;
  /** @default 'success' */
  on?: 'success' | 'failure' | 'always';
  /** Without it, a job that succeeds and leaves no such file fails. */
  optional?: boolean;
}

/** For jobs with a pool. */
export interface FileOptions<Ctx> {
  inputFiles?: InputFiles | ((ctx: Ctx) => Awaitable<InputFiles>);
  outputFiles?: OutputFiles | readonly OutputFiles[] | ((ctx: Ctx) => Awaitable<OutputFiles | readonly OutputFiles[]>);
}
