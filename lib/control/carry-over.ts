import { conflict, IN_DOUBT } from '../model/errors.js';
import type { FlowGraph } from '../model/graph.js';
import type { JobRecord, RunRecord } from '../model/records.js';
import type { Write } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { jobKey, readJobs } from '../store/jobs.js';

export interface RestartChoices {
  /** What became of work whose worker died. */
  inDoubt?: 'rerun' | 'succeeded' | undefined;
}

/** The job records that a restart begins with: succeeded jobs stay done, and the others keep their saved state. */
export async function carryOver(
  services: Services,
  latest: RunRecord,
  run: RunRecord,
  graph: FlowGraph,
  { inDoubt }: RestartChoices,
): Promise<Write[]> {
  const before = await services.flows.get(latest);
  const jobs = await readJobs(services.store, latest, before);
  const doubted = before.jobs
    .filter(({ index }) => jobs[index]?.error?.code === IN_DOUBT)
    .map(({ name }) => `"${name}"`);
  if (doubted.length > 0 && !inDoubt) {
    const message = `In run ${latest.id} the worker of ${doubted.join(', ')} died, so the work may or may not have happened. Find out, then restart with --in-doubt rerun or --in-doubt succeeded.`;
    throw conflict('InDoubt', message, latest.id);
  }
  return graph.jobs.flatMap(({ name, index }): Write[] => {
    const job = jobs[before.find(name)?.index ?? -1];
    if (!job) return [];
    const done =
      (job.status === 'SUCCEEDED' && !job.belowFailure) || (job.error?.code === IN_DOUBT && inDoubt === 'succeeded');
    const data: JobRecord = done
      ? {
          ...job,
          status: 'SUCCEEDED',
          error: undefined,
          fatal: undefined,
          epoch: 0,
          carriedFrom: job.carriedFrom ?? latest.id,
        }
      : { status: 'READY', attempts: 0, epoch: 0, state: job.state };
    return done || job.state ? [{ put: jobKey(run.id, index), data }] : [];
  });
}
