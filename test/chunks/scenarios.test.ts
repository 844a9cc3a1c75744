import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listSkips, restartRun } from '../../lib/api/operations/index.js';
import { engineWith } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { CHUNK_IMPORTS, linesOf } from './support.js';

const SCENARIOS = `${CHUNK_IMPORTS}
  const fail = () => { throw new Error('no'); };
  const rejecting = (...bad) => (items, ctx) => {
    note(ctx, 'calls' + ctx.params.n, items);
    if (items.some((item) => bad.includes(item))) fail();
  };
  const throwingAt = (n, ...bad) => () => {
    let at = 0;
    return { [Symbol.iterator]: () => ({ next: () => (bad.includes(++at) ? fail() : { done: at > n, value: at }) }) };
  };
  const rows = (ctx) => readJsonLines(ctx.params.dir + '/rows.jsonl');
  export const flows = [
    { read: () => upTo(5), size: 2 },
    { read: () => upTo(5), size: 2, process: fail },
    { read: () => upTo(10), size: 100, process: () => null },
    { read: throwingAt(10, 3, 7), size: 5, skipLimit: Infinity },
    { read: () => upTo(10), size: 100, process: fail, retryLimit: 1, skipLimit: Infinity },
    { read: () => upTo(5), size: 5, write: rejecting(3), skipLimit: 10 },
    { read: () => upTo(3), size: 3, write: rejecting(2, 3), skipLimit: 10 },
    { read: () => upTo(3), size: 3, write: rejecting(2), skipLimit: 10, skip: [RangeError] },
    { read: rows, size: 2, write: rejecting(4), skipLimit: 3 },
    { read: rows, size: 2, write: rejecting(4), skipLimit: 1 },
  ].map((options, at) => {
    const f = flow('s' + (at + 1));
    f.chunks('step', { write: rejecting(), ...options });
    return f;
  });`;

test("the counters of Spring Batch's ten scenarios", async () => {
  const engine = await engineWith(SCENARIOS);
  const dir = folderWith({ 'rows.jsonl': '1\n2\nthree\n4\nfive\n6\n' });
  const columns = 'read written filtered readSkips processSkips writeSkips commits rollbacks'.split(' ');
  const table = [];
  for (let n = 1; n <= 10; n++) {
    const { status, counts } = (await engine.run(`s${n}`, { params: { dir, n: String(n) } })).jobs.step;
    table.push([status, ...columns.map((column) => counts[column])].join(' '));
    expect(counts.skipped).toBe(counts.readSkips + counts.processSkips + counts.writeSkips);
  }
  expect(table).toEqual([
    'SUCCEEDED 5 5 0 0 0 0 3 0',
    'FAILED 2 0 0 0 0 0 0 1',
    'SUCCEEDED 10 0 10 0 0 0 1 0',
    'SUCCEEDED 8 8 0 2 0 0 2 0',
    'SUCCEEDED 10 0 0 0 10 0 1 0',
    'SUCCEEDED 5 4 0 0 0 1 1 2',
    'SUCCEEDED 3 1 0 0 0 2 0 3',
    'FAILED 3 0 0 0 0 0 0 1',
    'SUCCEEDED 4 3 0 2 0 1 2 2',
    'FAILED 3 2 0 1 0 0 1 2',
  ]);
  expect(linesOf(dir, 'calls7')).toEqual(['1,2,3', '1', '2', '3']);
  expect(linesOf(dir, 'calls8')).toEqual(['1,2,3']);
});

test.each(['read', 'process', 'write'])('a restart passes over no row after skips in %s', async (phase) => {
  const engine = await engineWith(`${CHUNK_IMPORTS}
    export const f = flow('f');
    const check = (phase, ctx, { n }) => {
      if (ctx.params.phase === phase && n < 0) throw new JobError('Negative', n + ' is negative');
    };
    f.chunks('step', {
      read: (ctx) => readCsv(ctx.params.dir + '/in.csv', z.object({ n: z.number().min(ctx.params.phase === 'read' ? 0 : -99) })),
      process: (row, ctx) => (check('process', ctx, row), row),
      write: (rows, ctx) => {
        for (const row of rows) check('write', ctx, row);
        for (const { n } of rows) note(ctx, 'out', n);
      },
      size: 5,
      skipLimit: 3,
    });`);
  const input = 'n\n1\n-2\n-3\n4\n5\n6\n-7\n8\n9\n10\n-11\n12\n13\n14\n15\n';
  const dir = folderWith({ 'in.csv': input });
  const first = await engine.run('f', { params: { dir, phase } });
  expect(first.jobs.step.error.message).toMatch(/in\.csv, line 12.*skipLimit is 3/);

  const unmended = await engine.ended((await engine.call(restartRun, { run: first.id })).id);
  expect(unmended.status).toBe('FAILED');

  writeFileSync(join(dir, 'in.csv'), input.replace('-11', '11'));
  const last = await engine.ended((await engine.call(restartRun, { run: unmended.id })).id);
  expect(linesOf(dir, 'out').map(Number)).toEqual([1, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15]);
  expect(last.jobs.step.output).toMatchObject({ written: 12, skipped: 3 });

  const skips = [];
  let cursor: string | undefined;
  do {
    const page = await engine.call(listSkips, { run: last.id, job: 'step', limit: 1, cursor });
    skips.push(...page.items);
    cursor = page.cursor ?? undefined;
  } while (cursor);
  expect(skips).toMatchObject(
    [2, 3, 7].map((position) => ({
      position,
      phase,
      place: `${join(dir, 'in.csv')}, line ${position + 1}`,
      item: phase === 'read' ? `-${position}` : `{"n":-${position}}`,
      error: { code: phase === 'read' ? 'BadCell' : 'Negative' },
      run: first.id,
    })),
  );
});
