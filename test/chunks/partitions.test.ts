import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listSkips, restartRun, stopRun } from '../../lib/api/operations/index.js';
import { engineWith, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { CHUNK_IMPORTS, linesOf, upTo } from './support.js';

test('partitions run side by side, and a restart resumes only those that failed or died', async () => {
  const engine = await engineWith(`${CHUNK_IMPORTS} export const f = flow('f');
    f.chunks('step', {
      partitions: () => ['a', 'b', 'c'],
      workers: 3,
      read: async (ctx) => {
        note(ctx, 'opened', ctx.partition);
        note(ctx, 'in-' + ctx.partition, '');
        while (!['a', 'b', 'c'].every((name) => has(ctx, 'in-' + name))) await new Promise((wake) => setTimeout(wake, 5));
        return readCsv(ctx.params.dir + '/' + ctx.partition + '.csv', z.object({ n: z.int() }));
      },
      process: ({ n }, ctx) => {
        if (ctx.partition === 'c' && n === 3 && !has(ctx, 'mended')) process.exit(1);
        return { n, key: ctx.key };
      },
      write: writeCsv((ctx) => ctx.params.dir + '/' + ctx.partition + '.out', { header: false }),
      size: 2,
      skipLimit: 1,
    });`);
  const dir = folderWith({ 'a.csv': 'n\n1\nx\n3\n', 'b.csv': 'n\ny\n2\nz\n4\n', 'c.csv': 'n\n1\n2\n3\n' });
  const first = await engine.run('f', { params: { dir } });
  expect(first.jobs.step).toMatchObject({ status: 'FAILED', counts: { total: 3, succeeded: 1, failed: 2 } });

  writeFileSync(join(dir, 'b.csv'), 'n\ny\n2\n3\n4\n');
  writeFileSync(join(dir, 'mended'), '');
  const last = await engine.ended((await engine.call(restartRun, { run: first.id })).id);
  expect(last.jobs.step.output).toEqual({ read: 8, written: 8, filtered: 0, skipped: 2 });
  expect(last.jobs.step.counts).toMatchObject({ total: 3, written: 8, skipped: 2 });
  expect(linesOf(dir, 'opened').sort().join('')).toBe('abbcc');
  const rows = ['a', 'b', 'c'].map((name) => linesOf(dir, `${name}.out`).map((line) => line.split(',')));
  expect(rows.map((file) => file.map(([n]) => n).join(''))).toEqual(['13', '234', '123']);
  expect(new Set(rows.flat().map(([, key]) => key)).size).toBe(8);
  const { items } = await engine.call(listSkips, { run: last.id, job: 'step' });
  expect(items.map(({ partition, item }) => partition + item).sort()).toEqual(['ax', 'by']);
});

test('two partitions cannot share one file', async () => {
  const engine = await engineWith(`${CHUNK_IMPORTS} export const f = flow('f');
    f.chunks('step', {
      partitions: () => [1, 2],
      workers: 1,
      read: (ctx) => [ctx.partition],
      write: writeJsonLines((ctx) => ctx.workspace + '/out'),
    });`);
  expect((await engine.run('f')).jobs.step.error.message).toMatch(/Partitions 1 and 2 both wrote .*\/out/);
});

test('a graceful stop makes a partition yield, and a restart repeats nothing', async () => {
  const engine = await engineWith(`${CHUNK_IMPORTS} export const f = flow('f');
    f.chunks('step', {
      partitions: () => ['only'],
      read: function* (ctx) { for (let n = 1; !has(ctx, 'enough') || n <= fs.statSync(ctx.params.dir + '/enough').size; n++) yield n; },
      write: async (items, ctx) => {
        note(ctx, 'out', items[0]);
        await new Promise((wake) => setTimeout(wake, 5));
      },
      size: 1,
    });`);
  const dir = folderWith({ out: '' });
  const id = await engine.start('f', { params: { dir } });
  await until(() => linesOf(dir, 'out').length > 2);
  await engine.call(stopRun, { run: id });
  expect((await engine.ended(id)).status).toBe('KILLED');
  const total = linesOf(dir, 'out').length + 2;
  writeFileSync(join(dir, 'enough'), 'x'.repeat(total));
  await engine.ended((await engine.call(restartRun, { run: id })).id);
  expect(linesOf(dir, 'out').map(Number)).toEqual(upTo(total));
});
