import { checkId, type Entry, entryOf, type Past } from '../../model/subtasks/lines.js';
import type { Marks, Runs } from '../../model/subtasks/marks.js';
import type { InFlight, Part } from '../../model/subtasks/records.js';
import type { SkipBatch } from '../../sdk/chunk-step/progress.js';
import type { FanOutOptions } from '../../sdk/fan-out.js';
import type { AnyContext } from '../entries/context.js';

/* What a worker's thread and the runtime say to each other. */

export type Options = FanOutOptions<AnyContext, unknown, unknown, unknown>;

/** An item as a subtask. `parent` is the subtask that mapped it, if any. */
export function entryFor(options: Options, item: unknown, position: number, parent?: string): Entry {
  const id = options.id ? checkId(options.id(item), position) : String(position);
  return entryOf(parent === undefined ? id : `${parent}/${id}`, item, options.labels?.(item));
}

/** The mark of a failed subtask that has retries left. The runtime puts in the time. */
export const RETRY = 'delayed:0';

export interface PageReport extends Part<string> {
  page: number;
  /** The new marks of subtasks that the worker no longer holds. */
  marks: Marks;
}

export interface Report {
  pages: PageReport[];
  /** How many more subtasks to claim. */
  want: number;
  inFlight: InFlight[];
  /** The worker starts no more, so all that it still holds is in flight. */
  draining?: boolean;
}

export interface Slice {
  page: number;
  offsets: Runs;
  /** A line for each offset. */
  items: string;
  /** For those that have run before. */
  pasts: Record<number, Past & { state?: string | undefined }>;
}

export interface Grant {
  slice?: Slice | undefined;
  /** There is no use in asking for more before this many ms have passed. */
  askAgainIn: number;
  stop: { page: number; offset: number }[];
  /** The turn is over: start nothing more. */
  drain: boolean;
}

/** What a thread that is about to be ended knows. Of the subtasks that it holds, only those `running` have begun. */
export interface LastWords {
  pages: PageReport[];
  running: { page: number; offset: number }[];
}

export type WorkerHost = {
  lastWords(words: LastWords): Promise<void>;
  sync(report: Report): Promise<Grant>;
  saveSubtaskState(page: number, id: string, text: string, batch?: SkipBatch): Promise<void>;
};

export interface WorkSettings {
  worker: number;
  concurrency: number;
  retries: number;
  failover?: boolean | undefined;
  timeout: number | undefined;
  graceMs: number;
  /** The worker may start a subtask at `phase` ms past each multiple of `interval`. */
  rate: { interval: number; phase: number } | undefined;
  /** By the runtime's clock. */
  now: number;
  /** When subtasks in flight must be stopped, as the function's time is up. */
  endBy: number;
}

/** How long a thread goes without a word, at the most, unless its subtasks block it. */
export const HEARTBEAT_MS = 1000;

/** What can be asked of a thread in the midst of whatever it is doing. */
export interface Probes {
  stack(): string;
  /** Times out the subtask that is blocking the thread, and sends the thread's last words. */
  giveUp(): string;
}

/** The global under which a thread keeps them during a worker's turn. */
export const PROBES = 'millrace.probes';
