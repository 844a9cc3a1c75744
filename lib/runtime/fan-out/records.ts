import type { Failure } from '../../model/errors.js';
import type { Lease } from '../../model/records.js';
import type { Key } from '../../ports/store.js';
import { ordinal, runPartition } from '../../store/keys.js';

export interface WorkerRecord {
  lease?: Lease | undefined;
  succeeded: number;
  failed: number;
  /** Why the worker ended before its pages did. */
  error?: Failure | undefined;
}

export interface FanOutRef {
  run: string;
  job: number;
  attempt: number;
}

export function fanOutKey({ run, job, attempt }: FanOutRef, kind: 'worker' | 'page' | 'results', index: number): Key {
  return { pk: `${runPartition(run)}/subtasks/${job}/${attempt}`, sk: `${kind}/${ordinal(index, 9)}` };
}
