import { SIGNALS, type SignalName } from '../model/events.js';
import type { JsonObject } from '../model/json.js';
import { type Catcher, INVOKE_WITH_TOKEN, type Retrier, type TaskState, type Transition } from './language.js';

/** A park that nothing has released admits again after this long. */
const PARK_SECONDS = 6 * 60 * 60;

export interface Target {
  project: string;
  /** The runner function's ARN. */
  runner: string;
  partition: string;
}

/** Admission makes every task safe to repeat, so all errors but our own signals are retried. */
export function retryFaults(signals: readonly SignalName[] = SIGNALS): Retrier[] {
  return [
    { ErrorEquals: signals, MaxAttempts: 0 },
    { ErrorEquals: ['States.ALL'], MaxAttempts: 8, JitterStrategy: 'FULL' },
  ];
}

export function on(errors: SignalName[], next: string): Catcher {
  return { ErrorEquals: errors, ResultPath: null, Next: next };
}

export function callRunner(target: Target, step: JsonObject, rest: Partial<TaskState> & Transition): TaskState {
  return {
    Type: 'Task',
    Resource: target.runner,
    Parameters: { ...step, 'at.$': '$.at' },
    Retry: retryFaults(),
    ...rest,
  };
}

/** Parks a task token until `step` can go on, then enters the state that performs it. */
export function waitsFor(target: Target, step: JsonObject, state: string): TaskState {
  return {
    Type: 'Task',
    Resource: `arn:${target.partition}${INVOKE_WITH_TOKEN}`,
    Parameters: { FunctionName: target.runner, Payload: { ...step, 'at.$': '$.at', 'token.$': '$$.Task.Token' } },
    TimeoutSeconds: PARK_SECONDS,
    ResultPath: null,
    Retry: [{ ErrorEquals: ['States.ALL'], MaxAttempts: 8, JitterStrategy: 'FULL' }],
    Next: state,
  };
}
