import type { JobView } from '../../api/views/job.js';

type Timed = Pick<JobView, 'after' | 'within' | 'startedAt' | 'endedAt' | 'carriedFrom'>;

/**
 * The chain of jobs that set the run's length: the job that ended last, the parent that it waited for longest, and so
 * on back. A job that is still running counts as ending last. The chain goes on inside an embedded flow.
 * Each job maps to the one before it.
 */
export function criticalPath(jobs: Record<string, Timed>): Map<string, string | undefined> {
  const path = new Map<string, string | undefined>();
  const ran = new Map(Object.entries(jobs).filter(([, job]) => job.startedAt !== null && job.carriedFrom === null));
  const endOf = (name: string): number => Date.parse(ran.get(name)?.endedAt ?? '9999');
  const inside = (within: string | null): string[] =>
    [...ran.keys()].filter((name) => ran.get(name)?.within === within);

  // A skipped job takes no time, but what follows it still waits for its parents.
  const parentsThatRan = (name: string): string[] => {
    const reached = new Set(jobs[name]?.after);
    for (const parent of reached) if (!ran.has(parent)) for (const next of jobs[parent]?.after ?? []) reached.add(next);
    return [...reached].filter((parent) => ran.has(parent));
  };

  const follow = (candidates: string[]): string | undefined => {
    if (candidates.length === 0) return undefined;
    const last = candidates.reduce((best, name) => (endOf(name) >= endOf(best) ? name : best));
    path.set(last, follow(parentsThatRan(last)));
    follow(inside(last));
    return last;
  };
  follow(inside(null));
  return path;
}
