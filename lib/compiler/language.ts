import type { Json } from '../model/json.js';

/* The part of the Amazon States Language that Millrace emits and its local engine runs. */

export interface Retrier {
  ErrorEquals: readonly string[];
  MaxAttempts?: number;
  IntervalSeconds?: number;
  BackoffRate?: number;
  MaxDelaySeconds?: number;
  JitterStrategy?: 'FULL' | 'NONE';
}

export interface Catcher {
  ErrorEquals: readonly string[];
  ResultPath?: string | null;
  Next: string;
}

export interface Transition {
  Next?: string;
  End?: true;
}

export interface Guarded extends Transition {
  ResultPath?: string | null;
  Retry?: Retrier[];
  Catch?: Catcher[];
}

export interface TaskState extends Guarded {
  Type: 'Task';
  Resource: string;
  Parameters?: Json;
  TimeoutSeconds?: number;
}

export interface ParallelState extends Guarded {
  Type: 'Parallel';
  Branches: Definition[];
}

export interface MapState extends Guarded {
  Type: 'Map';
  ItemsPath?: string;
  ItemSelector?: Json;
  MaxConcurrency?: number;
  Label?: string;
  ItemProcessor: Definition & { ProcessorConfig?: { Mode: 'INLINE' | 'DISTRIBUTED'; ExecutionType?: 'STANDARD' } };
}

export interface PassState extends Transition {
  Type: 'Pass';
  Result?: Json;
  Parameters?: Json;
  ResultPath?: string | null;
}

export interface WaitState extends Transition {
  Type: 'Wait';
  Seconds: number;
}

export interface FailState {
  Type: 'Fail';
  Error?: string;
  Cause?: string;
  ErrorPath?: string;
  CausePath?: string;
}

export type State = TaskState | ParallelState | MapState | PassState | WaitState | FailState | { Type: 'Succeed' };

export interface Definition {
  Comment?: string;
  StartAt: string;
  States: Record<string, State>;
}

export const INVOKE_WITH_TOKEN = ':states:::lambda:invoke.waitForTaskToken';
