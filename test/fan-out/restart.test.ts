import { join } from 'node:path';
import { expect, test } from 'vitest';
import { killRun, previewRestart, showFanOut, stopRun } from '../../lib/api/operations/index.js';
import { until } from '../support/engine.js';
import { fanOutWith } from './support.js';

const FROM_FILE = `
  split: () => readCsv(at('accounts.csv')), id: (row) => row.id, workers: 1, reduce: sum,
  each: (row, ctx) => { note(row.id); ctx.log('try', row.id); if (row.id === 'B' && !has('mended')) throw new Error('frozen'); return Number(row.fee); }`;

test('a restart keeps what succeeded, says which list it works on, and leaves the earlier run as it was', async () => {
  const t = await fanOutWith(FROM_FILE);
  t.set('accounts.csv', 'id,fee\nA,1\nB,10\nC,100\n');
  const first = await t.run('f');
  t.set('mended');
  const second = await t.restart(first.id);
  expect(second.jobs.each).toMatchObject({ status: 'SUCCEEDED', output: 111, counts: { total: 3, succeeded: 3 } });
  expect(t.noted()).toEqual(['A', 'B', 'C', 'B']);
  expect(await t.log(second.id, 'each')).toContain(`the list that run ${first.id} sealed: 1 of its 3 subtasks`);
  expect(await t.brief(first.id)).toEqual(['A SUCCEEDED 1', 'B FAILED 1', 'C SUCCEEDED 1']);
  expect(await t.brief(second.id)).toEqual(['A SUCCEEDED 1', 'B SUCCEEDED 2', 'C SUCCEEDED 1']);
  expect([(await t.subtask(first.id, 'B')).log, (await t.subtask(second.id, 'B')).log]).toEqual([
    'try B\n',
    'try B\ntry B\n',
  ]);
});

test('a changed file needs a choice, and a resplit matches by id, even one that had left the list', async () => {
  const t = await fanOutWith(FROM_FILE);
  t.set('accounts.csv', 'id,fee\nA,1\nB,10\nC,100\n');
  const { id } = await t.run('f');
  t.set('accounts.csv', 'id,fee\nD,1000\nC,100\nB,20\n');
  await expect(t.restart(id)).rejects.toMatchObject({
    code: 'SourceChanged',
    message: expect.stringContaining(join(t.folder, 'accounts.csv')),
  });
  expect(await t.brief((await t.restart(id, { resplit: false })).id)).toEqual([
    'A SUCCEEDED 1',
    'B FAILED 2',
    'C SUCCEEDED 1',
  ]);
  expect(await t.brief((await t.restart(id, { resplit: true })).id)).toEqual([
    'D SUCCEEDED 1',
    'C SUCCEEDED 1',
    'B FAILED 3',
  ]);
  t.set('accounts.csv', 'id,fee\nB,20\nA,1\nC,100\nD,1000\n');
  t.set('mended');
  const last = await t.restart(id, { resplit: true });
  expect(last.jobs.each.output).toBe(1121);
  expect(t.noted().filter((id) => id !== 'B')).toEqual(['A', 'C', 'D']);
  expect((await t.subtask(last.id, 'A')).log).toBe('try A\n');
});

test('changed parameters need a choice too, and positions are not matched when the items have moved', async () => {
  const t = await fanOutWith(`split: (ctx) => [...ctx.params.list], workers: 1,
    each: (x) => { note(x); if (x === '!') throw new Error('no'); }`);
  const { id } = await t.run('f', { params: { list: 'ab!' } });
  await expect(t.restart(id, { params: { list: 'xab' } })).rejects.toMatchObject({ code: 'SourceChanged' });
  expect((await t.restart(id, { params: { list: 'xab' }, resplit: true })).jobs.each.error.code).toBe('NoId');
  expect((await t.restart(id, { params: { list: 'abc' }, resplit: true })).status).toBe('SUCCEEDED');
  expect(t.noted()).toEqual(['a', 'b', '!', 'c']);
});

test('a resplit keeps the subtasks that others had mapped', async () => {
  const t = await fanOutWith(`split: (ctx) => [...ctx.params.list], id: (x) => x, reduce: sum,
    each: (x, ctx) => { note(ctx.id); if (x === 2 && !has('mended')) throw new Error('no'); if (typeof x === 'string') ctx.map([1, 2]); else return x; }`);
  const { id } = await t.run('f', { params: { list: 'a' } });
  t.set('mended');
  expect((await t.restart(id, { params: { list: 'ba' }, resplit: true })).jobs.each.output).toBe(6);
  expect(t.noted().sort()).toEqual(['a', 'a/1', 'a/2', 'a/2', 'b', 'b/1', 'b/2']);
});

const DIES = `split: () => range(9), workers: 1, concurrency: 1, reduce: sum,
  each: async (n) => { note(n); if (n === 0 && !has('mended')) process.exit(3); return 1; }`;

test.each([
  ['rerun', 9, 2],
  ['succeeded', 8, 1],
])('a subtask in doubt waits for a choice: %s', async (inDoubt, output, tries) => {
  const t = await fanOutWith(`${DIES}, retries: 2, subtaskRetries: 2, tolerate: '100%'`);
  const { id, jobs } = await t.run('f');
  expect(jobs.each).toMatchObject({ attempts: 1, error: { code: 'InDoubt' }, counts: { succeeded: 8, inDoubt: 1 } });
  expect((await t.subtasks(id, { code: 'InDoubt' }))[0].error.message).toContain('process.exit(3)');
  await expect(t.restart(id)).rejects.toMatchObject({ code: 'InDoubt' });
  expect((await t.call(previewRestart, { run: id })).jobs[0].inDoubt).toBe(true);
  t.set('mended');
  expect((await t.restart(id, { inDoubt })).jobs.each).toMatchObject({ status: 'SUCCEEDED', output });
  expect(t.noted()).toHaveLength(8 + tries);
});

test('with failover, a subtask that always takes its worker down is given up', async () => {
  const t = await fanOutWith(`${DIES}, failover: true`);
  const { id, jobs } = await t.run('f');
  expect(jobs.each.counts).toMatchObject({ succeeded: 8, failed: 1, inDoubt: 0 });
  expect(await t.subtask(id, '0')).toMatchObject({ attempts: 6, error: { code: 'WorkerLost' } });
});

test('a kill cancels what is unfinished, keeps what ends in its grace, and a restart does the rest', async () => {
  const t = await fanOutWith(`split: () => range(6), workers: 1, concurrency: 3, killGrace: 400,
    each: async (n, ctx) => {
      note(n);
      if (n === 0) await waitFor('go', ctx.signal).finally(() => note('', 'aborted'));
      if (n === 1) await waitFor('aborted');
      if (n === 2) await waitFor('go');
    }`);
  const run = await t.start('f');
  await t.started(3);
  await t.call(killRun, { run });
  expect((await t.ended(run)).jobs.each).toMatchObject({
    status: 'KILLED',
    counts: { succeeded: 1, cancelled: 5, inDoubt: 0 },
  });
  expect(await t.subtasks(run, { status: 'CANCELLED' })).toHaveLength(5);
  t.set('go');
  expect((await t.restart(run)).status).toBe('SUCCEEDED');
  expect(t.noted().slice(3)).toEqual(['0', '2', '3', '4', '5']);
});

test('a graceful stop lets subtasks in flight finish or yield, with their state', async () => {
  const t = await fanOutWith(`split: () => range(3), workers: 1, concurrency: 1,
    each: async (n, ctx) => {
      note(n);
      if (n > 0 || ctx.state.paused) return;
      while (!ctx.shouldYield) await sleep(5);
      ctx.state.paused = true;
      return ctx.yield();
    }`);
  const run = await t.start('f');
  await t.started(1);
  await until(async () => (await t.on(showFanOut, run)).counts.running === 1);
  await t.call(stopRun, { run });
  expect((await t.ended(run)).status).toBe('KILLED');
  expect(await t.brief((await t.restart(run)).id)).toEqual(['0 SUCCEEDED 1', '1 SUCCEEDED 1', '2 SUCCEEDED 1']);
});
