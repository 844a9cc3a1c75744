import { conflict, IN_DOUBT } from '../model/errors.js';
import type { RunRecord } from '../model/records.js';
import { isBad } from '../model/status.js';
import type { Services } from '../runtime/services.js';
import { readJobs } from '../store/jobs.js';
import { updateRun } from '../store/runs.js';
import { replacePass } from './passes.js';
import { tendRun } from './tend.js';

/* What an operator can do to a live run. Each is one write to the header, which admission and supervisors then obey. */

function mustBeLive(run: RunRecord): void {
  if (run.ended) throw conflict('RunEnded', `Run ${run.id} has already ended as ${run.ended.status}.`, run.id);
}

function mustNotBeStopping(run: RunRecord): void {
  mustBeLive(run);
  if (run.stopping || run.windingDown) throw conflict('RunStopping', `Run ${run.id} is being stopped.`, run.id);
}

/** Writes a stop into the header, and sees that every job that waits hears of it. */
async function halt(services: Services, id: string, how: (run: RunRecord) => Partial<RunRecord>): Promise<RunRecord> {
  const run = await updateRun(services.store, id, (before) => {
    mustBeLive(before);
    return { ...before, ...how(before), paused: undefined };
  });
  services.changes.announce(id);
  const jobs = await readJobs(services.store, run, await services.flows.get(run));
  // Nothing can wake a job in a Wait state, so a new pass goes round it.
  if (jobs.some((job) => job.notBefore !== undefined))
    return replacePass(services, id, (now) => (now.ended ? undefined : now));
  await tendRun(services, id);
  return run;
}

/** Stops the run's jobs and cancels the rest. Clean-up jobs still run, unless `force` is set. */
export function killRun(services: Services, id: string, { force = false } = {}): Promise<RunRecord> {
  return halt(services, id, ({ stopping }) => ({ stopping: force || stopping === 'force' ? 'force' : 'kill' }));
}

/** Lets running jobs finish, or reach their next safe point, and cancels the rest. Clean-up jobs still run. */
export function stopRun(services: Services, id: string): Promise<RunRecord> {
  return halt(services, id, () => ({ windingDown: true }));
}

/** Jobs that are running or queued carry on; nothing new starts until the run is resumed. */
export function pauseRun(services: Services, id: string): Promise<RunRecord> {
  return updateRun(services.store, id, (run) => {
    mustNotBeStopping(run);
    return run.paused ? undefined : { ...run, paused: true };
  });
}

export async function resumeRun(services: Services, id: string): Promise<RunRecord> {
  const run = await updateRun(services.store, id, (before) => {
    mustBeLive(before);
    return before.paused ? { ...before, paused: undefined } : undefined;
  });
  await tendRun(services, id);
  return run;
}

/** Gives a live run's failed jobs another attempt, and reopens what their failure cancelled. */
export function retryFailedJobs(services: Services, id: string): Promise<RunRecord> {
  return replacePass(services, id, async (run) => {
    mustNotBeStopping(run);
    const graph = await services.flows.get(run);
    const jobs = await readJobs(services.store, run, graph);
    const doubted = graph.jobs.find(({ index }) => jobs[index]?.error?.code === IN_DOUBT);
    if (doubted)
      throw conflict(
        'InDoubt',
        `Job "${doubted.name}" is in doubt, so a retry could repeat its work. Let the run end, then restart it with --in-doubt.`,
        id,
      );
    return jobs.some((job) => isBad(job.status)) ? { ...run, failed: undefined, epoch: run.epoch + 1 } : undefined;
  });
}
