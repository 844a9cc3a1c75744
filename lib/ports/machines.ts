import type { Definition } from '../compiler/language.js';
import type { PassRef, Question } from '../model/events.js';

export interface StartRequest {
  machine: string;
  /** Starting one name twice starts one execution. */
  name: string;
  input: PassRef;
  /** The execution that this one replaces. Local mode keeps a run in the process that has it. */
  replaces?: string | undefined;
}

/** State machines and their runner: Step Functions and Lambda, or the interpreter. */
export interface Machines {
  /** What a definition needs to call the runner of projects that are registered here. */
  readonly target: { runner: string; partition: string };
  /** Makes a definition startable and returns its id. The same definition gives the same machine. */
  publish(project: string, flow: string, definition: Definition): Promise<string>;
  /** Frees what `publish` stored. Left out where idle machines are deleted by other means. */
  discard?(machine: string): Promise<void>;
  start(request: StartRequest): Promise<void>;
  isRunning(execution: string): Promise<boolean>;
  /** Whether a person ended the execution from outside Millrace, as with Stop in the Step Functions console. */
  wasStopped(execution: string): Promise<boolean>;
  /** Ends a parked task. False means that nothing waits on the token any more. */
  release(token: string): Promise<boolean>;
  /** Asks a project's runner to check parameters or files, so that the caller never loads users' code. */
  askRunner(runner: string, event: Question): Promise<unknown>;
}
