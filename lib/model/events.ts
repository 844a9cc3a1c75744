import type { JsonObject } from './json.js';
import type { Source } from './subtasks/records.js';

/* The contract between a generated state machine and the runner function that its tasks call. */

export interface PassRef {
  run: string;
  pass: number;
}

/** A state that may have to wait. Its "waits" twin sends the same step with a task token. */
export type Step =
  /** Admits a job and makes an attempt; opens an embedded flow; splits a fan-out. */
  | { op: 'job'; job: number }
  | { op: 'work'; job: number; worker: number }
  /** Ends an embedded flow; reduces a fan-out. */
  | { op: 'close'; job: number }
  | { op: 'end' };

export type StepEvent = Step & { at: PassRef; token?: string };

export interface BeginEvent {
  op: 'begin';
  project: string;
  /** The flow's key, since a definition holds no text of the user's that it can do without. */
  flow: string;
  shape: string;
  execution: string;
  /** A PassRef when Millrace started the execution; anything at all when a person did. */
  input: unknown;
}

export interface ParamsEvent {
  op: 'params';
  project: string;
  flow: string;
  bundle: string;
  params: JsonObject;
  hiddenEnv?: string[] | undefined;
}

/** Asks which of the files that a split read has changed since, if any. */
export interface SourcesEvent {
  op: 'sources';
  project: string;
  bundle: string;
  sources: Source[];
  hiddenEnv?: string[] | undefined;
}

/** What only a project's runner can answer, since it takes users' code or their permissions. */
export type Question = ParamsEvent | SourcesEvent;

export type RunnerEvent = StepEvent | BeginEvent | Question | { op: 'stop'; at: PassRef };

/** The error names that a machine's Catch logic acts on. */
export const SIGNALS = [
  'Held',
  'Retrying',
  'FinishCurrent',
  'FinishPossible',
  'CancelImmediately',
  'Superseded',
] as const;
export type SignalName = (typeof SIGNALS)[number] | 'Yielded' | 'RunFailed' | 'RunKilled' | 'LaunchRefused';

/** Steers the machine. It is thrown often and is no fault, so it does not pay for a stack. */
export class Signal implements Error {
  constructor(
    readonly name: SignalName,
    readonly message: string,
  ) {}
}
// Lambda reports a thrown value's name only if the value is an Error.
Object.setPrototypeOf(Signal.prototype, Error.prototype);
