import { expect, test } from 'vitest';
import { restartRun, retryRun } from '../../lib/api/operations/index.js';
import { tendRun } from '../../lib/control/tend.js';
import { flow } from '../../lib/sdk/index.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { statusesOf, until } from '../support/engine.js';
import { jobsOf } from '../support/graphs.js';
import { puppetEngine } from '../support/puppets.js';
import { NOW, tested } from '../support/tested.js';
import { refusal } from './scripted.js';

/** A job of five steps of a minute each, which saves its place after each. */
function stepping(options = {}) {
  const subject = flow('f', { identity: [] });
  const done: number[] = [];
  const seen = new Set<string>();
  subject.job('work', {
    ...options,
    async run(ctx) {
      seen.add(`${ctx.key} ${ctx.scheduledTime.toISOString()}`);
      for (let step = (ctx.state.step ?? 0) + 1; step <= 5; step++) {
        await bench.clock.sleep('1m');
        done.push(step);
        ctx.state.step = step;
        await ctx.checkpoint();
      }
    },
  });
  subject.job('next', { after: ['work'], run() {} });
  subject.job('tidy', { after: ['next'], always: true, run() {} });
  const bench = tested(subject);
  return { bench, done, seen };
}

test('after a crash the same key is in doubt, not stuck running, and goes on from its saved place', async () => {
  const { bench, done, seen } = stepping();
  const one = await bench.start();
  await bench.clock.advance('150s');
  await expect(bench.run()).rejects.toMatchObject(refusal('AlreadyRunning', one));
  await bench.crash();
  expect((await bench.finish(one)).jobs.work.error.code).toBe('InDoubt');
  await expect(bench.run()).rejects.toMatchObject(refusal('InDoubt', one));
  expect(await bench.run({ inDoubt: 'rerun' })).toMatchObject({ status: 'SUCCEEDED', instance: { run: 2 } });
  expect([done, seen.size]).toEqual([[1, 2, 3, 4, 5], 1]);
});

test.each([
  ['killed', {}, 'KILLED'],
  ['timed out', { timeout: '200s' }, 'FAILED'],
])('a job that was %s part way goes on from its saved place', async (_, options, status) => {
  const { bench, done } = stepping(options);
  const one = await bench.start();
  await bench.clock.advance('150s');
  if (status === 'KILLED') await bench.kill(one);
  expect((await bench.finish(one)).status).toBe(status);
  expect(await bench.restart(one)).toMatchObject({
    status: 'SUCCEEDED',
    notes: expect.arrayContaining([expect.stringContaining('part way')]),
  });
  expect(done).toEqual([1, 2, 3, 4, 5]);
});

test('a graceful stop lets a running job finish, cleans up, and can be restarted', async () => {
  const { bench, done } = stepping();
  const one = await bench.start();
  expect((await bench.stop(one)).status).toBe('KILLING');
  const stopped = await bench.finish(one);
  expect([stopped.status, statusesOf(stopped)]).toEqual([
    'KILLED',
    { work: 'SUCCEEDED', next: 'CANCELLED', tidy: 'SUCCEEDED' },
  ]);
  expect([(await bench.restart(one)).status, done]).toEqual(['SUCCEEDED', [1, 2, 3, 4, 5]]);
});

test('a graceful stop does not wait for a retry, nor start a job that waits for a slot', async () => {
  const subject = flow('f', { maxParallel: 1 });
  subject.job('flaky', { retries: 1, retryDelay: '1h', run: () => Promise.reject(new Error('no')) });
  for (const name of ['a', 'b']) subject.job(name, { run: () => bench.clock.sleep('1m') });
  const bench = tested(subject);
  const run = await bench.finish(await bench.stop(await bench.start()));
  expect(run).toMatchObject({ status: 'KILLED', endedAt: '2027-01-04T02:01:00.000Z' });
  expect(Object.values(statusesOf(run)).toSorted()).toEqual(['CANCELLED', 'CANCELLED', 'SUCCEEDED']);
});

test('a frozen worker is left alone while its lease lasts, and commits nothing after the takeover', async () => {
  const frozen = puppetEngine({ clock: new ManualClock(NOW) });
  const one = await frozen.launch({ name: 'f', jobs: jobsOf(['work']) });
  const clock = new ManualClock(NOW);
  const other = puppetEngine({ data: frozen.data, clock });
  await clock.jump('29s');
  await tendRun(other.services, one);
  await expect(other.call(restartRun, { run: one })).rejects.toMatchObject(refusal('AlreadyRunning', { id: one }));

  await clock.jump('10s');
  await tendRun(other.services, one);
  await until(async () => (await other.show(one)).endedAt);
  const two = await other.call(restartRun, { run: one, inDoubt: 'rerun' });
  await other.whileRunning('work');
  await frozen.succeed('work');
  expect((await other.show(one)).jobs.work).toMatchObject({ status: 'FAILED', error: { code: 'InDoubt' } });
  expect((await other.show(two.id)).jobs.work.status).toBe('RUNNING');
});

test('retrying failed jobs in a restart does not repeat a kept job below them', async () => {
  const engine = puppetEngine();
  const jobs = jobsOf(['mount>charge>report', 'side'], { mount: { allowStartIfComplete: true } });
  const one = await engine.launch({ name: 'f', failureAction: 'finishPossible', jobs });
  await engine.succeed('mount', 'charge');
  for (const job of ['report', 'side']) await engine.fail(job);
  await engine.ended(one);
  const { id: two } = await engine.call(restartRun, { run: one });
  await engine.fail('mount');
  await engine.call(retryRun, { run: two });
  expect((await engine.finish(two)).status).toBe('SUCCEEDED');
  expect(engine.started.filter((job) => job === 'charge')).toHaveLength(1);
});
