import { expect, test } from 'vitest';
import { killRun, retryRun } from '../../lib/api/operations/index.js';
import { jobKey, readSlots, setSlot } from '../../lib/store/jobs.js';
import { getRun } from '../../lib/store/runs.js';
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

test.each([
  ['queued', { status: 'QUEUED', attempts: 0 }],
  ['open', { status: 'RUNNING', attempts: 1, open: true }],
])('a clean-up job that is %s gives up its slot to the parent that a retry has reopened', async (_, record) => {
  const engine = puppetEngine();
  const { store, flows } = engine.services;
  const run = await engine.launch({ name: 'flow', jobs: jobsOf(['bad>clean'], { clean: { always: true } }) });
  const { data: header } = await getRun(store, run);
  const slotsAt = async (epoch) => readSlots(store, { ...header, epoch }, await flows.get(header));
  await store.write([
    { put: jobKey(run, 0), data: { status: 'FAILED', attempts: 1, epoch: 0 } },
    { put: jobKey(run, 1), data: { ...record, epoch: 0, belowFailure: true } },
    ...setSlot(run, await slotsAt(0), 1, true),
  ]);
  expect([(await slotsAt(0)).jobs, (await slotsAt(1)).jobs]).toEqual([[1], []]);
});
