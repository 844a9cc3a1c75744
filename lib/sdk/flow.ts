import type { Stored } from '../model/json.js';
import { asFanOut } from './chunk-step/partitions.js';
import type { ChunkOptions, ChunkOutput } from './chunks.js';
import type { FanOutOptions } from './fan-out.js';
import type {
  After,
  CommandOptions,
  CommonOptions,
  Conditional,
  FlowOptions,
  Job,
  JobContext,
  RunOptions,
} from './options.js';
import type { ScheduleOptions } from './schedule.js';

/** The builders only record what they are given. Loading checks it, so that one message can list every problem. */
export interface Declaration {
  readonly kind: 'job' | 'command' | 'fanOut' | 'chunks' | 'embed';
  readonly name: string;
  readonly options: Readonly<Record<string, unknown>>;
  readonly broadcast?: true;
  /** Its stack tells which line made the declaration. */
  readonly origin: Error;
}

/** A symbol in the registry, because a project and the runner may each hold a copy of this module. */
export const DECLARED: unique symbol = Symbol.for('millrace.flow');

export interface FlowDeclaration {
  readonly name: string;
  readonly options: FlowOptions<Record<string, unknown>>;
  readonly origin: Error;
  readonly jobs: Declaration[];
  readonly schedules: Omit<Declaration, 'kind'>[];
}

type NoParents = Record<never, never>;

type Options<Params, Parents extends After, Always extends boolean, Secret extends string, Verdict> = CommonOptions<
  Parents,
  Always,
  Secret
> &
  Conditional<JobContext<Params, Parents, Always, Secret>, Verdict>;

/** A job with a `when` may be skipped, and then has no output. */
type OutputOf<Output, Verdict> = [Verdict] extends [never] ? Stored<Output> : Stored<Output> | undefined;

/** A graph of jobs. Each method declares one, and returns it for use in another's `after`. */
export class Flow<Params = Record<string, string>> {
  readonly [DECLARED]: FlowDeclaration;

  constructor(
    readonly name: string,
    options: FlowOptions<Params>,
  ) {
    this[DECLARED] = {
      name,
      options: options as FlowDeclaration['options'],
      origin: new Error(),
      jobs: [],
      schedules: [],
    };
  }

  /** A job that runs a function. */
  job<
    Name extends string,
    Output,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    options: Options<Params, Parents, Always, Secret, Verdict> &
      RunOptions<JobContext<Params, Parents, Always, Secret>, Output>,
  ): Job<OutputOf<Output, Verdict>, Name> {
    return this.declare('job', name, options);
  }

  /** A job that runs a program, and fails unless it exits with 0. */
  command<
    Name extends string,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    options: Options<Params, Parents, Always, Secret, Verdict> &
      CommandOptions<JobContext<Params, Parents, Always, Secret>>,
  ): Job<undefined, Name> {
    return this.declare('command', name, options);
  }

  /** A job that runs a function or a program once on every live worker of its pool. Its output is theirs, by name. */
  broadcast<
    Name extends string,
    Output = undefined,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    options: Options<Params, Parents, Always, Secret, Verdict> &
      (
        | RunOptions<JobContext<Params, Parents, Always, Secret>, Output>
        | CommandOptions<JobContext<Params, Parents, Always, Secret>>
      ),
  ): Job<
    OutputOf<Record<string, undefined extends Output ? Exclude<Output, undefined> | null : Output>, Verdict>,
    Name
  > {
    const kind = 'command' in Object(options) ? 'command' : 'job';
    return Object.assign(this.declare(kind, name, options), { broadcast: true });
  }

  /** A job that splits a list into subtasks, runs them side by side and reduces their results. */
  fanOut<
    Name extends string,
    Item,
    Result,
    Output = undefined,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    options: Options<Params, Parents, Always, Secret, Verdict> &
      FanOutOptions<JobContext<Params, Parents, Always, Secret>, Item, Result, Output>,
  ): Job<OutputOf<Output, Verdict>, Name> {
    return this.declare('fanOut', name, options);
  }

  /** A job that reads, processes and writes items a chunk at a time, and resumes where it stopped. */
  chunks<
    Name extends string,
    Item,
    Result = Item,
    Partition = undefined,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    options: Options<Params, Parents, Always, Secret, Verdict> &
      ChunkOptions<JobContext<Params, Parents, Always, Secret>, Item, Result, Partition>,
  ): Job<OutputOf<ChunkOutput, Verdict>, Name> {
    if (options?.partitions) return this.declare('fanOut', name, asFanOut(options));
    return this.declare('chunks', name, options);
  }

  /**
   * Another flow, as one node. Its output holds those of its last jobs, by name. `timeout` bounds it as a whole;
   * `retries`, `retryDelay`, `killGrace`, `failover`, `pool` and `secrets` are defaults for the jobs inside.
   */
  embed<
    Name extends string,
    const Parents extends After = NoParents,
    Always extends boolean = false,
    Secret extends string = never,
    Verdict extends boolean = never,
  >(
    name: Name,
    ...rest:
      | [flow: AnyFlow, options?: Options<Params, Parents, Always, Secret, Verdict>]
      | [options: Options<Params, Parents, Always, Secret, Verdict> & { flow: AnyFlow }]
  ): Job<OutputOf<Record<string, unknown>, Verdict>, Name> {
    return this.declare('embed', name, isFlow(rest[0]) ? { ...rest[1], flow: rest[0] } : rest[0]);
  }

  /** Starts the flow by the clock, or when other flows have succeeded. A flow may have several schedules. */
  schedule(name: string, options: ScheduleOptions<Params>): void {
    this[DECLARED].schedules.push({ name, options: options as Declaration['options'], origin: new Error() });
  }

  private declare<Name extends string>(kind: Declaration['kind'], name: Name, options: object): Job<never, Name> {
    const declaration = { kind, name, options: options as Declaration['options'], origin: new Error() };
    this[DECLARED].jobs.push(declaration);
    return declaration;
  }
}

export type AnyFlow = Pick<Flow, 'name' | typeof DECLARED>;

export function isFlow(value: unknown): value is AnyFlow {
  return typeof value === 'object' && value !== null && DECLARED in value;
}

/** Declares a flow. Every flow that the entry file exports belongs to the project. */
export function flow<Params = Record<string, string>>(name: string, options: FlowOptions<Params> = {}): Flow<Params> {
  return new Flow(name, options);
}
