import { projectOfRun } from '../model/ids.js';
import type { Key } from '../ports/store.js';

/*
 * Every record and blob of a project has a key that starts with the project's name and a slash, which is what lets
 * an IAM role reach one project alone. Keys that belong to no project start with `#`.
 */

/** Pads a number so that keys sort by it. */
export function ordinal(value: number, digits = 4): string {
  return String(value).padStart(digits, '0');
}

/** Holds a run's jobs, waiters and slots. */
export function runPartition(run: string): string {
  return `${projectOfRun(run)}/run/${run}`;
}

/** Holds what outlives a run: the instance's record, and the work that a restart keeps. */
export function instancePartition(project: string, flowKey: string, instance: string): string {
  return `${project}/instance/${flowKey}/${instance}`;
}

export const DUE_PARTITION = '#due';

/** A place in the index that the sweep reads. `kind` picks the code that looks after the item. */
export function dueKey(at: number, kind: string, id: string): Key {
  return { pk: DUE_PARTITION, sk: `${ordinal(Math.floor(at), 15)}/${kind}/${id}` };
}
