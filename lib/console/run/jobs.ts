import type { JobView } from '../../api/views/job.js';
import type { RunView } from '../../api/views/run.js';
import { EMBEDDED_FAILURE } from '../../model/errors.js';
import { isFinal } from '../../model/status.js';

export type NamedJob = JobView & { name: string };

/** A run's jobs in the order in which they began. Those that have not begun come last. */
export function jobsOf(run: RunView): NamedJob[] {
  const began = (job: JobView): number => Date.parse(job.pastAttempts[0]?.startedAt ?? job.startedAt ?? '9999');
  return Object.entries(run.jobs)
    .map(([name, job]) => ({ ...job, name }))
    .sort((a, b) => began(a) - began(b));
}

/** It failed by itself, and does not only hold a job that did. */
export function isCulprit({ status, error }: JobView): boolean {
  return status === 'FAILED' && error?.code !== EMBEDDED_FAILURE;
}

export function isAtWork({ status, kind }: JobView): boolean {
  return (status === 'RUNNING' || status === 'KILLING') && kind !== 'embed';
}

/** Its parents are done, and it waits for something else. */
export function isHeld({ waitingFor, after }: JobView, run: RunView): boolean {
  return waitingFor !== null && after.every((parent) => isFinal((run.jobs[parent] as JobView).status));
}

/** The job that an operator most likely came for. */
export function mostTelling(jobs: NamedJob[]): NamedJob | undefined {
  return (
    jobs.find(isCulprit) ??
    jobs.find(isAtWork) ??
    jobs.find(({ status }) => status === 'KILLED') ??
    jobs.findLast(({ startedAt }) => startedAt !== null) ??
    jobs[0]
  );
}
