import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listSkips, restartRun, stopRun } from '../../lib/api/operations/index.js';
import { LEASE_MS } from '../../lib/runtime/lease.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { openEngine, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { seededRandom } from '../support/graphs.js';
import { CHUNK_IMPORTS, linesOf, upTo } from './support.js';

const FLOWS = `${CHUNK_IMPORTS}
  export const copy = flow('copy');
  copy.chunks('step', {
    read: (ctx) => readCsv(ctx.params.dir + '/in.csv'),
    process: async ({ n, kind }) => (kind === 'filter' ? null : { n, kind: kind === 'unwritable' ? {} : kind }),
    write: writeCsv((ctx) => ctx.params.dir + '/out.csv'),
    size: 4,
    skipLimit: 99,
  });
  export const slow = flow('slow');
  slow.chunks('step', {
    read: () => upTo(10),
    process: async (n, ctx) => {
      note(ctx, 'processed', n);
      if (n === 5 && !has(ctx, 'frozen')) {
        note(ctx, 'frozen', n);
        while (!has(ctx, 'thaw')) await new Promise((wake) => setTimeout(wake, 5));
        return { n: 'stale' };
      }
      return { n };
    },
    write: writeCsv((ctx) => ctx.params.dir + '/out.csv'),
    size: 2,
  });`;

/** An engine whose sandbox calls pass through `wrap`, on a clock that stands still. */
async function engineAround(wrap = (request, call) => call(request)) {
  const clock = new ManualClock(Date.parse('2027-01-04T00:00Z'));
  const engine = openEngine({
    clock,
    adapt: (ports) => {
      const call = (request) => ports.sandbox.call(request);
      const wrapped = (request) => (request.entry === 'chunks' ? wrap(request, call) : call(request));
      return { ...ports, sandbox: Object.assign(Object.create(ports.sandbox), { call: wrapped }) };
    },
  });
  await engine.register(FLOWS);
  const restart = async (run) => engine.ended((await engine.call(restartRun, { run })).id);
  return { ...engine, clock, restart };
}

test.each([1, 2])('a step that dies at every write loses and repeats no row (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const kinds = ['é', '"two\nlines"', 'plain', 'filter', 'unwritable', 'rag,ged'];
  const rows = upTo(18).map((n) => [n, kinds[Math.floor(random() * kinds.length)]]);
  const good = rows.filter(([, kind]) => kinds.indexOf(kind) < 3);
  const skipped = rows.filter(([, kind]) => kinds.indexOf(kind) > 3).map(([n]) => n);
  const csv = (list) => `n,kind\n${list.join('\n')}\n`;

  // Each save has two moments to die at: the file is written and the store is not, or both are.
  let momentsLeft = Number.POSITIVE_INFINITY;
  const engine = await engineAround((request, call) => {
    const pass = () => {
      if (--momentsLeft < 0) throw new Error('died');
    };
    const saveChunks = async (checkpoint) => {
      pass();
      const answer = await request.host.saveChunks(checkpoint);
      pass();
      return answer;
    };
    return call({ ...request, host: { saveChunks } });
  });
  let deaths = 0;
  for (; ; deaths++) {
    const dir = folderWith({ 'in.csv': csv(rows) });
    momentsLeft = deaths;
    let run = await engine.run('copy', { params: { dir } });
    const survived = run.status === 'SUCCEEDED';
    for (const moments of survived ? [] : [Math.floor(random() * 8), Number.POSITIVE_INFINITY]) {
      if (run.status === 'SUCCEEDED') break;
      if (existsSync(join(dir, 'out.csv'))) appendFileSync(join(dir, 'out.csv'), '99,torn wri');
      momentsLeft = moments;
      run = await engine.restart(run.id);
    }
    expect(`${linesOf(dir, 'out.csv').join('\n')}\n`).toBe(csv(good));
    expect(run.jobs.step.output).toMatchObject({ written: good.length, skipped: skipped.length });
    const { items } = await engine.call(listSkips, { run: run.id, job: 'step' });
    expect(items.map(({ position }) => position)).toEqual(skipped);
    if (survived) break;
  }
  expect(deaths).toBeGreaterThan(14);
});

test('a frozen worker loses its lease, the restart goes on at chunk 3, and the thawed one commits nothing', async () => {
  const calls = [];
  // The frozen call hears of no abort, as a frozen process would not.
  const engine = await engineAround((request, call) => calls[calls.push(call({ ...request, signal: undefined })) - 1]);
  const dir = folderWith();
  const id = await engine.start('slow', { params: { dir } });
  await until(() => existsSync(join(dir, 'frozen')));
  await sweep(engine.services);
  await expect(engine.call(restartRun, { run: id })).rejects.toThrow(id);

  const other = openEngine({ data: engine.data, clock: new ManualClock(engine.clock.now() + 10 * LEASE_MS) });
  await sweep(other.services);
  expect((await other.ended(id)).jobs.step).toMatchObject({ error: { code: 'WorkerLost' }, counts: { written: 4 } });
  const run = await other.ended((await other.call(restartRun, { run: id })).id);
  expect(linesOf(dir, 'processed').map(Number)).toEqual([1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10]);

  appendFileSync(join(dir, 'thaw'), '');
  await expect(calls[0]).rejects.toThrow('was lost');
  expect(linesOf(dir, 'out.csv')).toEqual(['n', ...upTo(10).map(String)]);
  expect((await other.show(id)).jobs.step.counts.written).toBe(4);
  expect(run.jobs.step.counts).toMatchObject({ read: 10, written: 10 });
});

test('a graceful stop ends the chunk in hand, and a restart repeats nothing', async () => {
  const engine = await engineAround();
  const dir = folderWith();
  const id = await engine.start('slow', { params: { dir } });
  await until(() => existsSync(join(dir, 'frozen')));
  await engine.call(stopRun, { run: id });
  appendFileSync(join(dir, 'thaw'), '');
  expect((await engine.ended(id)).jobs.step).toMatchObject({ status: 'KILLED', counts: { written: 6 } });
  expect((await engine.restart(id)).status).toBe('SUCCEEDED');
  expect(linesOf(dir, 'processed').map(Number)).toEqual(upTo(10));
});
