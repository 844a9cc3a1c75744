import { formatDuration } from '../model/duration.js';
import type { Item } from '../ports/store.js';
import { notifyOf, toldOfEnd } from '../runtime/aftermath.js';
import { readPass } from '../runtime/pass.js';
import type { Services } from '../runtime/services.js';
import { type ErrandOf, finished } from '../store/errands.js';
import { noticesFor, reportOnRun } from './compose.js';
import { postNotices } from './deliver.js';

const AFTER_A_FAILURE = {
  finishCurrent: 'Jobs that are running will finish, and no others will start.',
  finishPossible: 'Jobs that do not depend on it will still run.',
  cancelImmediately: 'The other jobs are being stopped.',
};

export async function tellOfFirstFailure(services: Services, errand: Item<ErrandOf<'firstFailure'>>): Promise<void> {
  const pass = await readPass(services, errand.data.run);
  const { run, graph } = pass;
  const summary = run.ended ? 'The run has ended since.' : AFTER_A_FAILURE[run.failureAction];
  const report = await reportOnRun(services, pass, { event: 'firstFailure', headline: 'has a failed job', summary });
  await postNotices(services, noticesFor(services, notifyOf(run, graph).firstFailure ?? [], report), [
    finished(errand),
  ]);
}

export async function tellOfEnd(services: Services, errand: Item<ErrandOf<'ended'>>): Promise<void> {
  const pass = await readPass(services, errand.data.run);
  const { run, graph } = pass;
  if (!run.ended) return;
  const { status, at } = run.ended;
  const report = await reportOnRun(services, pass, {
    event: status === 'SUCCEEDED' ? 'success' : 'failure',
    headline: { SUCCEEDED: 'succeeded', FAILED: 'failed', KILLED: 'was killed' }[status],
    summary: `It ended after ${formatDuration(at - (run.startedAt ?? run.launchedAt))}.`,
  });
  await postNotices(services, noticesFor(services, toldOfEnd(run, graph), report), [finished(errand)]);
}
