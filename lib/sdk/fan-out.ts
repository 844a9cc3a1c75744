import type { Duration } from '../model/duration.js';
import type { Stored } from '../model/json.js';
import type { Dispatch } from '../model/subtasks/limits.js';
import type { Awaitable } from './options.js';
import type { Placement } from './pool.js';

/** How one subtask ended, as `reduce` sees it. */
export interface SubtaskResult<Item, Result> {
  id: string;
  item: Stored<Item>;
  labels: Record<string, string>;
  status: 'SUCCEEDED' | 'FAILED' | 'CANCELLED';
  /** A subtask that an operator marked as succeeded has none. */
  result?: Stored<Result>;
  error?: { code: string; message: string };
  outputFile?: string;
}

/** What `each` has beside a job's context. Its `key`, `attempt`, `log`, `signal` and `state` are the subtask's own. */
export interface SubtaskContext<Item = unknown> {
  readonly id: string;
  readonly labels: Record<string, string>;
  readonly traceId: string;
  /** Records the address of the file that this subtask made. */
  setOutputFile(address: string | URL): void;
  /** Adds subtasks to the job, once this one has succeeded. Each has the id `<this id>/<its own>`. */
  map(items: Iterable<Item>): void;
  /** The worker's time is running out, or the run is being stopped. Long work should save its place and yield. */
  readonly shouldYield: boolean;
  /** `return ctx.yield()` saves `state` and queues the subtask again, without spending an attempt. */
  yield(): never;
}

export interface FanOutOptions<Ctx, Item, Result, Output> {
  /** The items, each of which becomes a subtask. They are stored as JSON before any subtask starts. */
  split(ctx: Ctx): Awaitable<Iterable<Item> | AsyncIterable<Item>>;
  /** @default the item's position, from 0 */
  id?(item: Item): string | number | bigint | undefined;
  /** What operators can search by. */
  labels?(item: Item): Record<string, string | number | boolean | Date | null | undefined>;
  each(item: Stored<Item>, ctx: Ctx & SubtaskContext<Item>): Awaitable<Result>;
  /** Runs once, after every subtask has ended, failed ones included. What it returns is the job's output. */
  reduce?(results: AsyncIterable<SubtaskResult<Item, Result>>, ctx: Ctx): Awaitable<Output>;
  /** Where `split` and `reduce` run, apart from the subtasks. False is Lambda. @default the job's `pool` */
  coordinatorPool?: NonNullable<Placement['pool']>;
  /** @default 4 */
  workers?: number;
  /** Subtasks at once in each worker. @default 5 */
  concurrency?: number;
  /** `roundRobin` gives each worker an equal share; with `leastLoaded` idle ones help the others. @default 'roundRobin' */
  dispatch?: Dispatch;
  /** Further attempts of a subtask that fails. @default 0 */
  subtaskRetries?: number;
  subtaskRetryDelay?: Duration;
  /** For each attempt of a subtask. */
  subtaskTimeout?: Duration;
  /** The most subtasks that start in a second, over all workers. */
  rateLimit?: number;
  /** How many subtasks may fail or be stopped in a job that succeeds: a count, or text such as `'0.5%'`. @default 0 */
  tolerate?: number | `${number}%`;
}
