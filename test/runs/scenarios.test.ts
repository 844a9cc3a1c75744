import { describe, expect, test } from 'vitest';
import { killRun, pauseRun, resumeRun, retryRun } from '../../lib/api/operations/index.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { statusesOf } from '../support/engine.js';
import { jobsOf } from '../support/graphs.js';
import { puppetEngine } from '../support/puppets.js';

const STATUS = { S: 'SUCCEEDED', F: 'FAILED', K: 'KILLED', C: 'CANCELLED', Sk: 'SKIPPED' };
const full = (name: string) => (/^l\d/.test(name) ? `left:${name}` : /^r\d/.test(name) ? `right:${name}` : name);

/** Reads `'a b S, c F'`. Jobs that it leaves out have succeeded. */
function expectEnd(run, status: string, text: string) {
  const expected = Object.fromEntries(Object.keys(run.jobs).map((name) => [name, 'SUCCEEDED']));
  for (const words of text.split(', ').map((group) => group.split(' '))) {
    for (const name of words.slice(0, -1)) expected[full(name)] = STATUS[words.at(-1)];
  }
  expect({ status: run.status, jobs: statusesOf(run) }).toEqual({ status, jobs: expected });
}

const flowOf = (paths, options = {}) => ({ name: 'flow', jobs: jobsOf(paths, options) });
const P = flowOf(['init>bad>next>end', 'init>slow>tail>end']);
const N = {
  name: 'nested',
  jobs: [
    ...jobsOf(['prep>left,mid,right>join>done', 'side>done'], {
      left: { kind: 'embed', flow: 'l' },
      right: { kind: 'embed', flow: 'r' },
    }),
    ...jobsOf(['l1>l2,l3>l4'], {}, 'left'),
    ...jobsOf(['r1>r2'], {}, 'right'),
  ],
};

async function atMomentM(options = {}) {
  const engine = puppetEngine();
  const run = await engine.launch(N, options);
  await engine.succeed('prep', 'side', 'left:l1');
  await engine.whileRunning('left:l2', 'left:l3', 'mid', 'right:r1');
  return { engine, run };
}

describe("Azkaban's scenarios", () => {
  test.each([
    ['finishCurrent', 'bad F, next tail end C'],
    ['cancelImmediately', 'bad F, slow K, next tail end C'],
    ['finishPossible', 'bad F, next end C'],
  ])('a job fails beside a slow one, with %s', async (failureAction, jobs) => {
    const engine = puppetEngine();
    const run = await engine.launch(P, { failureAction });
    await engine.succeed('init');
    await engine.fail('bad');
    expectEnd(await engine.finish(run), 'FAILED', jobs);
  });

  test('a disabled flow and a disabled job are skipped', async () => {
    const engine = puppetEngine();
    expectEnd(
      await engine.finish(await engine.launch(N, { disabled: ['left', 'right:r1'] })),
      'SUCCEEDED',
      'left l1 l2 l3 l4 r1 Sk',
    );
  });

  test('embedded flows below a failure are cancelled with their jobs', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(N);
    await engine.fail('prep');
    expectEnd(await engine.finish(run), 'FAILED', 'prep F, left mid right join done l1 l2 l3 l4 r1 r2 C');
  });

  test('a failure outside cuts embedded flows short', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(N);
    await engine.succeed('prep');
    await engine.fail('side');
    expectEnd(await engine.finish(run), 'FAILED', 'side F, l2 l3 l4 r2 join done C, left right K');
  });

  test.each([
    ['finishCurrent', 'l2 left F, l4 r2 join done C, right K'],
    ['finishPossible', 'l2 left F, l4 join done C'],
    ['cancelImmediately', 'l2 left F, l3 mid r1 right K, l4 r2 join done C'],
  ])('a job of an embedded flow fails, with %s', async (failureAction, jobs) => {
    const { engine, run } = await atMomentM({ failureAction });
    await engine.fail('left:l2');
    expectEnd(await engine.finish(run), 'FAILED', jobs);
  });

  test('a user kills the run', async () => {
    const { engine, run } = await atMomentM();
    await engine.call(killRun, { run });
    expectEnd(await engine.ended(run), 'KILLED', 'l2 l3 mid r1 left right K, l4 r2 join done C');
  });

  test('a user kills a run that is failing', async () => {
    const { engine, run } = await atMomentM();
    await engine.fail('left:l2');
    expect(await engine.show(run)).toMatchObject({
      status: 'FAILED_FINISHING',
      jobs: { left: { status: 'FAILED_FINISHING' } },
    });
    await engine.call(killRun, { run });
    expectEnd(await engine.ended(run), 'KILLED', 'l2 left F, l3 mid r1 right K, l4 r2 join done C');
  });

  test('a job fails while the run is paused', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(N);
    await engine.succeed('prep');
    await engine.call(pauseRun, { run });
    await engine.succeed('left:l1');
    await engine.fail('right:r1');
    expect(await engine.show(run)).toMatchObject({
      status: 'PAUSED',
      jobs: { 'left:l2': { waitingFor: 'the run to be resumed' } },
    });
    await engine.call(resumeRun, { run });
    expectEnd(await engine.finish(run), 'FAILED', 'r1 right F, l2 l3 l4 r2 join done C, left K');
  });

  test('failed jobs are retried in a live run', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(N, { disabled: ['prep', 'left:l4'] });
    await engine.succeed('left:l1');
    await engine.fail('left:l2');
    await engine.fail('left:l3');
    await engine.succeed('right:r1');
    expect(statusesOf(await engine.show(run))).toMatchObject({
      left: 'FAILED',
      'right:r2': 'CANCELLED',
      right: 'KILLED',
    });
    await engine.call(retryRun, { run });
    const ended = await engine.finish(run);
    expectEnd(ended, 'SUCCEEDED', 'prep l4 Sk');
    expect(['left:l1', 'left:l2', 'left:l3', 'mid'].map((job) => ended.jobs[job].attempts)).toEqual([1, 2, 2, 1]);
  });

  test('a failure passes through a disabled job', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(flowOf(['a>b>c']), { disabled: ['b'], failureAction: 'finishPossible' });
    await engine.fail('a');
    expectEnd(await engine.finish(run), 'FAILED', 'a F, b Sk, c C');
  });

  test('a retry does not start in a run that has failed', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(flowOf(['a,b>end'], { b: { retries: 2 } }));
    await engine.fail('a');
    await engine.fail('b');
    const ended = await engine.finish(run);
    expectEnd(ended, 'FAILED', 'a F, b end C');
    expect(ended.jobs.b.pastAttempts).toMatchObject([{ attempt: 1, status: 'FAILED' }]);
  });
});

describe('clean-up jobs', () => {
  const flow = flowOf(['a,b>clean>after'], { clean: { always: true } });

  test.each([
    ['finishCurrent', 'a F, after C'],
    ['finishPossible', 'a F, after C'],
    ['cancelImmediately', 'a F, b K, after C'],
  ])('run after a failure with %s, and the run still fails', async (failureAction, jobs) => {
    const engine = puppetEngine();
    const run = await engine.launch(flow, { failureAction });
    await engine.fail('a');
    expectEnd(await engine.finish(run), 'FAILED', jobs);
  });

  test('run after a kill, and only force stops them', async () => {
    const engine = puppetEngine();
    const run = await engine.launch(flow);
    await engine.call(killRun, { run });
    await engine.whileRunning('clean');
    await engine.call(killRun, { run, force: true });
    expectEnd(await engine.ended(run), 'KILLED', 'a b clean K, after C');
  });
});

describe('after a crash', () => {
  async function crashDuringB(options) {
    const first = puppetEngine();
    const run = await first.launch(flowOf(['a>b>c'], { b: options }));
    await first.succeed('a');
    await first.close();
    const second = puppetEngine({ data: first.data });
    await sweep(second.services);
    return { ended: await second.finish(run), started: second.started };
  }

  test('the job that was running is in doubt, and nothing runs twice', async () => {
    const { ended, started } = await crashDuringB({ retries: 3 });
    expectEnd(ended, 'FAILED', 'b F, c C');
    expect([ended.jobs.b.error.code, started]).toEqual(['InDoubt', []]);
  });

  test('a job with failover runs again', async () => {
    const { ended, started } = await crashDuringB({ failover: true });
    expect([ended.status, started]).toEqual(['SUCCEEDED', ['b', 'c']]);
  });
});
