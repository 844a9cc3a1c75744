import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { killRun, pauseRun, resumeRun, retryRun } from '../../lib/api/operations/index.js';
import { statusesOf, until } from '../support/engine.js';
import { azkabanEngine, gates, jobFilesOf, nodesOf, PROJECT } from './support.js';

const STATUS = { S: 'SUCCEEDED', F: 'FAILED', K: 'KILLED', C: 'CANCELLED', Sk: 'SKIPPED' };
const full = (name: string) => (/^l\d/.test(name) ? `left:${name}` : /^r\d/.test(name) ? `right:${name}` : name);

/** Reads `'a b S, c F'`. Jobs that it leaves out have succeeded. */
function expectEnd(run, status: string, text: string) {
  const expected = Object.fromEntries(Object.keys(run.jobs).map((name) => [name, 'SUCCEEDED']));
  for (const words of text.split(', ').map((group) => group.split(' ')))
    for (const name of words.slice(0, -1)) expected[full(name)] = STATUS[words.at(-1)];
  expect({ status: run.status, jobs: statusesOf(run) }).toEqual({ status, jobs: expected });
}

async function launch({ files, flow }, options = {}) {
  const gated = gates();
  const engine = await azkabanEngine({ ...files, ...gated.files });
  return { engine, ...gated.on(engine, await engine.start(flow, options)) };
}

const flow2 = (paths, extras = {}) => ({
  flow: 'f',
  files: { ...PROJECT, 'f.flow': stringify({ nodes: nodesOf(paths, extras) }) },
});
const flow1 = (paths, extras = {}) => ({ flow: paths[0].split('>').at(-1), files: jobFilesOf(paths, extras) });

const P = flow1(['init>bad>next>end', 'init>slow>tail>end']);
const OUTER = ['prep>left,mid,right>join>done', 'side>done'];
const N = {
  '1.0': flow1([...OUTER, 'l1>l2,l3>l4', 'r1>r2'], {
    left: 'type=flow\nflow.name=l4',
    right: 'type=flow\nflow.name=r2',
  }),
  '2.0': flow2(OUTER, {
    left: { type: 'flow', config: {}, nodes: nodesOf(['l1>l2,l3>l4']) },
    right: { type: 'flow', config: {}, nodes: nodesOf(['r1>r2']) },
  }),
};

test.each([
  [1, 'finishCurrent', 'bad F, next tail end C'],
  [2, 'cancelImmediately', 'bad F, slow K, next tail end C'],
  [3, 'finishPossible', 'bad F, next end C'],
])('scenario %i: a job fails beside a slow one, with %s', async (_, failureAction, jobs) => {
  const { engine, run, succeed, whileRunning, fail, finish } = await launch(P, { failureAction });
  await succeed('init');
  await whileRunning('slow');
  await fail('bad');
  expectEnd(await (failureAction === 'cancelImmediately' ? engine.ended(run) : finish()), 'FAILED', jobs);
});

describe.each(['1.0', '2.0'])('embedded flows in Flow %s', (format) => {
  async function atMomentM(options = {}) {
    const started = await launch(N[format], options);
    await started.succeed('prep', 'side', 'left:l1');
    await started.whileRunning('left:l2', 'left:l3', 'mid', 'right:r1');
    return started;
  }

  test('scenario 4: disabled nodes are skipped', async () => {
    const { finish } = await launch(N[format], { disabled: ['left', 'right:r1'] });
    expectEnd(await finish(), 'SUCCEEDED', 'left l1 l2 l3 l4 r1 Sk');
  });

  test('scenario 5: a failure above cancels them', async () => {
    const { whileRunning, fail, finish } = await launch(N[format]);
    await whileRunning('side');
    await fail('prep');
    expectEnd(await finish(), 'FAILED', 'prep F, left mid right join done l1 l2 l3 l4 r1 r2 C');
  });

  test('scenario 6: a failure outside cuts them short', async () => {
    const { succeed, whileRunning, fail, finish } = await launch(N[format]);
    await succeed('prep');
    await whileRunning('left:l1', 'mid', 'right:r1');
    await fail('side');
    expectEnd(await finish(), 'FAILED', 'side F, l2 l3 l4 r2 join done C, left right K');
  });

  test.each([
    [7, 'finishCurrent', 'l2 left F, l4 r2 join done C, right K'],
    [8, 'finishPossible', 'l2 left F, l4 join done C'],
    [9, 'cancelImmediately', 'l2 left F, l3 mid r1 right K, l4 r2 join done C'],
  ])('scenario %i: a job inside fails, with %s', async (_, failureAction, jobs) => {
    const { engine, run, fail, finish } = await atMomentM({ failureAction });
    await fail('left:l2');
    expectEnd(await (failureAction === 'cancelImmediately' ? engine.ended(run) : finish()), 'FAILED', jobs);
  });

  test('scenario 10: a user kills the run', async () => {
    const { engine, run } = await atMomentM();
    await engine.call(killRun, { run });
    expectEnd(await engine.ended(run), 'KILLED', 'l2 l3 mid r1 left right K, l4 r2 join done C');
  });

  test('scenario 11: a user kills a run that is failing', async () => {
    const { engine, run, fail } = await atMomentM();
    await fail('left:l2');
    await engine.call(killRun, { run });
    expectEnd(await engine.ended(run), 'KILLED', 'l2 left F, l3 mid r1 right K, l4 r2 join done C');
  });

  test('scenario 12: a job fails while the run is paused', async () => {
    const { engine, run, succeed, whileRunning, fail, finish } = await launch(N[format]);
    await succeed('prep');
    await whileRunning('side', 'left:l1', 'mid', 'right:r1');
    await engine.call(pauseRun, { run });
    await succeed('left:l1');
    await fail('right:r1');
    expect((await engine.show(run)).status).toBe('PAUSED');
    await engine.call(resumeRun, { run });
    expectEnd(await finish(), 'FAILED', 'r1 right F, l2 l3 l4 r2 join done C, left K');
  });

  test('scenario 13: failed jobs are retried in a live run', async () => {
    const { engine, run, succeed, whileRunning, fail, finish } = await launch(N[format], {
      disabled: ['prep', 'left:l4'],
    });
    await succeed('left:l1');
    await whileRunning('left:l2', 'left:l3', 'mid', 'right:r1');
    await fail('left:l2');
    await fail('left:l3');
    await succeed('right:r1');
    await until(async () => {
      const { left, right } = statusesOf(await engine.show(run));
      return left === 'FAILED' && right === 'KILLED';
    });
    await engine.call(retryRun, { run });
    const ended = await finish();
    expectEnd(ended, 'SUCCEEDED', 'prep l4 Sk');
    expect(['left:l1', 'left:l2', 'left:l3', 'mid'].map((job) => ended.jobs[job].attempts)).toEqual([1, 2, 2, 1]);
  });
});

test('scenario 14: all_failed absorbs both failures', async () => {
  const { fail, finish } = await launch(flow2(['a,b>h'], { h: { condition: 'all_failed' } }));
  await fail('a');
  await fail('b');
  expectEnd(await finish(), 'SUCCEEDED', 'a b F');
});

test('scenario 15: one_success waits for all its parents', async () => {
  const { engine, run, succeed, fail, finish } = await launch(flow1(['a,b>h'], { h: 'condition=ONE_SUCCESS' }));
  await succeed('a');
  expect((await engine.show(run)).jobs.h.status).toBe('READY');
  await fail('b');
  expectEnd(await finish(), 'SUCCEEDED', 'b F');
});

test.each([
  [16, 'all_success', 'KILLED', 'y end C'],
  [17, 'one_success', 'SUCCEEDED', 'y C'],
])("scenario %i: a job's output picks a branch, which joins with %s", async (_, condition, status, jobs) => {
  const conditions = { x: { condition: '${pick:k} == 1' }, y: { condition: '${pick:k} == 2' }, end: { condition } };
  const { output, finish } = await launch(flow2(['pick>x,y>end'], conditions));
  await output('pick', { k: 1 });
  expectEnd(await finish(), status, jobs);
});

test.each([
  ['finishCurrent', 'a F, b clean C'],
  ['finishPossible', 'a F, b C'],
])('scenario 18: all_done below a fatal failure, with %s', async (failureAction, jobs) => {
  const { fail, finish } = await launch(flow2(['a>b>clean'], { clean: { condition: 'all_done' } }), { failureAction });
  await fail('a');
  expectEnd(await finish(), 'FAILED', jobs);
});

test('scenario 19: a failure passes through a disabled job', async () => {
  const { fail, finish } = await launch(flow1(['a>b>c']), { disabled: ['b'], failureAction: 'finishPossible' });
  await fail('a');
  expectEnd(await finish(), 'FAILED', 'a F, b Sk, c C');
});

test('scenario 20: a retry does not start in a run that has failed', async () => {
  const { whileRunning, fail, finish } = await launch(flow1(['a,b>end'], { b: 'retries=2' }));
  await whileRunning('b');
  await fail('a');
  await fail('b');
  const ended = await finish();
  expectEnd(ended, 'FAILED', 'a F, b end C');
  expect(ended.jobs.b.pastAttempts).toMatchObject([{ attempt: 1, status: 'FAILED' }]);
});

test.each([
  ['succeed', 'KILLED', 'alarm C'],
  ['fail', 'SUCCEEDED', 'a F'],
])('a one_failed leaf, when its parent is made to %s', async (verb, status, jobs) => {
  const started = await launch(flow2(['a>alarm'], { alarm: { condition: 'one_failed' } }));
  await started[verb]('a');
  expectEnd(await started.finish(), status, jobs);
});

test.each([
  [10, {}],
  [1, { 'flow.num.job.threads': '1' }],
])('%i jobs run at once with the parameters %j', async (most, params) => {
  const names = Array.from({ length: 12 }, (_, at) => `j${at}`);
  const { engine, run, finish } = await launch(flow2([names.join()]), { params });
  const statuses = await until(async () => {
    const now = Object.values(statusesOf(await engine.show(run)));
    return !now.includes('READY') && now;
  });
  expect(statuses.sort()).toEqual([...Array(12 - most).fill('QUEUED'), ...Array(most).fill('RUNNING')]);
  expect((await finish()).status).toBe('SUCCEEDED');
});
