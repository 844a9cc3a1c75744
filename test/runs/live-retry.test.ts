import { expect, test } from 'vitest';
import { killRun, retryRun } from '../../lib/api/operations/index.js';
import { jobsOf } from '../support/graphs.js';
import { puppetEngine } from '../support/puppets.js';

/** A run whose failed job is retried while `slow` is running. */
async function retried() {
  const engine = puppetEngine();
  const jobs = jobsOf(['bad', 'slow>after'], { after: { trigger: 'all_done' } });
  const run = await engine.launch({ name: 'flow', jobs }, { failureAction: 'finishPossible' });
  await engine.fail('bad');
  await engine.call(retryRun, { run });
  await engine.whileRunning('bad', 'slow');
  return { engine, run };
}

test('a job that was running at a retry and is then killed reads KILLED, not as one that never began', async () => {
  const { engine, run } = await retried();
  await engine.call(killRun, { run });
  expect((await engine.ended(run)).jobs.slow).toMatchObject({ status: 'KILLED', startedAt: expect.any(String) });
});

test('a retry does not repeat a job that fails after it', async () => {
  const { engine, run } = await retried();
  await engine.fail('slow');
  expect((await engine.finish(run)).jobs.slow).toMatchObject({ status: 'FAILED', attempts: 1 });
});
