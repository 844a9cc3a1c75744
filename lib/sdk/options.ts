import type { Duration } from '../model/duration.js';
import type { FailureAction } from '../model/status.js';
import type { Context } from './context.js';
import type { FileOptions, Placement, PoolTask, RunTaskContext } from './pool.js';
import type { NotifyOptions, Sla } from './schedule.js';

export type Awaitable<T> = T | PromiseLike<T>;

declare const outputType: unique symbol;

/** A job of a flow, to name in another job's `after`. */
export interface Job<Output = unknown, Name extends string = string> {
  readonly name: Name;
  readonly [outputType]?: { output: Output };
}

/** Jobs by the key that their outputs get in `ctx.inputs`, or a list of jobs or job names. */
export type After = { readonly [key: string]: Job | string } | readonly (Job | string)[];

type OutputOf<Parent> = Parent extends Job<infer Output> ? Output : unknown;

export type InputsOf<Parents extends After> = Parents extends readonly (infer Parent)[]
  ? { [Each in Parent as Each extends Job ? Each['name'] : Each & string]: OutputOf<Each> }
  : { -readonly [Key in keyof Parents]: OutputOf<Parents[Key]> };

/** A clean-up job runs although its parents failed, so it cannot count on their outputs. */
export type JobContext<Params, Parents extends After, Always, Secret extends string> = Context<
  Params,
  true extends Always ? Partial<InputsOf<Parents>> : InputsOf<Parents>,
  Secret
>;

/** A zod object schema. It is described by shape so that any copy of zod 4 fits. */
export interface ParamsSchema<Params = unknown> {
  readonly shape: object;
  parse(input: unknown): Params;
}

/** The options of `flow`. */
export interface FlowOptions<Params> extends Placement {
  description?: string;
  /** Without a schema, any parameters are taken, as strings. */
  params?: ParamsSchema<Params>;
  /** The parameters that identify an instance. An instance that is running or has succeeded cannot be launched again. */
  identity?: readonly (keyof NoInfer<Params> & string)[];
  /** False refuses every restart, so each instance has one run. @default true */
  restartable?: boolean;
  /** @default 'finishCurrent' */
  failureAction?: FailureAction;
  /** The most jobs of one run that execute at once. */
  maxParallel?: number;
  /** Who hears of the flow's runs, however they are launched. */
  notify?: NotifyOptions;
  sla?: Sla | readonly Sla[];
  /** Runs once on each pool's worker, before the run's first job there. A failure keeps the run off that worker. */
  prepare?: PoolTask<RunTaskContext<NoInfer<Params>>>;
  /** Runs on each worker that the run has used, when the run ends, however it ends. */
  release?: PoolTask<RunTaskContext<NoInfer<Params>>>;
}

/** Options that every kind of job takes. */
export interface CommonOptions<Parents extends After, Always extends boolean, Secret extends string> extends Placement {
  after?: Parents;
  /** Further attempts after a failure. @default 0 */
  retries?: number;
  retryDelay?: Duration;
  /** For each attempt. */
  timeout?: Duration;
  /** How long a job has to stop by itself after a kill or a timeout. @default '5s' */
  killGrace?: Duration;
  /** A clean-up job: it runs even after a failure or a kill, if its own flow began. The run still fails. */
  always?: Always;
  /** Run the work again if its worker dies, rather than leave it in doubt. Only for work that is safe to repeat. */
  failover?: boolean;
  /** Run the job from scratch in every restart, although it has succeeded. For checks and set-up. */
  allowStartIfComplete?: boolean;
  /** In how many runs of an instance the job may begin. A restart that would need one more is refused. */
  startLimit?: number;
  secrets?: readonly Secret[];
}

export interface Conditional<Ctx, Verdict> {
  /** False gives SKIPPED. The jobs after it still run, and see no output. */
  when?(ctx: Ctx): Awaitable<Verdict>;
}

export interface RunOptions<Ctx, Output> extends FileOptions<Ctx> {
  /** What it returns is stored as JSON and becomes the job's output. */
  run(ctx: Ctx): Awaitable<Output>;
}

/** A `file:` URL, as from `new URL('./etl.py', import.meta.url)`, is passed as its path. */
export type CommandArguments = readonly (string | number | URL)[];

export interface CommandOptions<Ctx> extends FileOptions<Ctx> {
  /**
   * A program and its arguments, run with no shell in the workspace. Fixed text runs in `sh -c`; a function must
   * return a list, so that no value can become shell syntax.
   */
  command: string | CommandArguments | ((ctx: Ctx) => Awaitable<CommandArguments>);
  env?: Record<string, string> | ((ctx: Ctx) => Awaitable<Record<string, string>>);
}
