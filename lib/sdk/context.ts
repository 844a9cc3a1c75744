import type { WorkerInfo } from './pool.js';

/** Writes a line to the attempt's log, formatted as `console.log` would. `console` goes to the same log. */
export interface Log {
  (...values: unknown[]): void;
  info(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
}

/** What a job's code is given. */
export interface Context<
  Params = Record<string, string>,
  Inputs = Record<string, unknown>,
  Secret extends string = string,
> {
  readonly params: Params;
  /** The outputs of the jobs in `after`, under the same keys. */
  readonly inputs: Inputs;
  /** When the instance was due, or launched if no schedule started it. A restart keeps it. */
  readonly scheduledTime: Date;
  /** Counts from 1 in each run. */
  readonly attempt: number;
  /** The run's id. */
  readonly run: string;
  /** For idempotent writes: the same over retries and restarts, and different for each instance, job and item. */
  readonly key: string;
  readonly log: Log;
  /** Aborts on a kill or a timeout. Code that has not returned after `killGrace` is stopped by force. */
  readonly signal: AbortSignal;
  /** Saved when the job's code returns or throws, and given to its next attempt, in this run or a restart. */
  // biome-ignore lint/suspicious/noExplicitAny: the job alone knows what it keeps here
  readonly state: Record<string, any>;
  /** Saves `state` now, so that it also survives a crash. */
  checkpoint(): Promise<void>;
  /** A folder that the run's jobs share. */
  readonly workspace: string;
  /** The worker and its folders, for code that runs on a pool. */
  readonly worker: WorkerInfo | undefined;
  /** The values of the job's `secrets`. They are masked in logs and errors. */
  readonly secrets: Readonly<Record<Secret, string>>;
}
