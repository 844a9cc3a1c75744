import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, startCli } from '../support/cli.js';
import { folderWith, IMPORTS, ROOT } from '../support/files.js';
import { CHUNK_IMPORTS, linesOf, upTo } from './support.js';

test('the import example fails on its bad row, is mended, and restarts', async () => {
  const dir = folderWith();
  cpSync(join(ROOT, 'examples/import'), dir, { recursive: true });
  const failed = (await cli(dir, 'run', '.', '--json')).json();
  expect(failed.jobs.load.error.message).toMatch(/payments\.csv, line 13, column "amount": "7O\.00" is not a number/);
  expect(linesOf(dir, 'imported.csv')).toHaveLength(10);

  writeFileSync(join(dir, 'payments.csv'), readFileSync(join(dir, 'payments.csv'), 'utf8').replace('7O', '70'));
  const run = (await cli(dir, 'restart', failed.id, '--json')).json();
  expect(run.jobs.load.counts).toMatchObject({ read: 15, written: 14, filtered: 1, skipped: 0 });
  const ids = linesOf(dir, 'imported.csv').map((line) => line.split(',')[0]);
  expect(ids.join(' ')).toBe('id 1 2 3 5 6 7 8 9 10 11 12 13 14 15');
});

test('skips lists each skipped item, with secrets masked', async () => {
  const dir = folderWith({
    'flows.ts': `${IMPORTS} export const f = flow('f');
      f.chunks('load', {
        read: () => ['a', 'b'], write: () => {}, skipLimit: 1, secrets: ['API_KEY'],
        process: (item, ctx) => { if (item === 'b') throw new JobError('Refused', 'by ' + ctx.secrets.API_KEY); return item; },
      });`,
  });
  const { id } = (await startCli(dir, ['run', '.', '--json'], { API_KEY: 'made-up' }).done).json();
  expect((await cli(dir, 'skips', id, 'load')).stdout).toBe('Item 2 · process\n  Refused: by ***\n  "b"\n');
});

test('check names each bad option of a chunk step', async () => {
  const source = `export const f = flow('f'); f.chunks('load', { read: [], size: 0, skip: RangeError, skiplimit: 1 });`;
  const { problems } = (await cli(folderWith({ 'flows.ts': IMPORTS + source }), 'check', '.', '--json')).json();
  expect(problems.map(({ message }) => message).join('\n')).toMatch(
    /read must be a function.*write must be a function.*size is 0.*skip must be a list.*no option "skiplimit"/s,
  );
});

test('a fast step whose process is killed between two saves writes each row once', async () => {
  const rows = upTo(40_000).map((n) => `${n},${'x'.repeat(50)}`);
  const dir = folderWith({
    'in.csv': `n,pad\n${rows.join('\n')}\n`,
    'flows.ts': `${IMPORTS}${CHUNK_IMPORTS} export const f = flow('f');
      f.chunks('load', {
        read: () => readCsv('in.csv'),
        process: (row, ctx) => {
          // Past its first half second, the step no longer saves each chunk.
          if (row.n === '150') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 510);
          if (row.n === '39000' && !fs.existsSync('killed')) {
            fs.writeFileSync('killed', ctx.run);
            process.kill(process.pid, 'SIGKILL');
          }
          return row;
        },
        write: writeCsv('out.csv'),
      });`,
  });
  expect((await cli(dir, 'run', '.')).code).toBe(null);
  const run = (await cli(dir, 'restart', readFileSync(join(dir, 'killed'), 'utf8'), '--json')).json();
  expect(run.jobs.load.counts).toMatchObject({ read: 40_000, written: 40_000 });
  expect(readFileSync(join(dir, 'out.csv')).equals(readFileSync(join(dir, 'in.csv')))).toBe(true);
});
