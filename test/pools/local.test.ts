import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { killRun, listPools, restartRun } from '../../lib/api/operations/index.js';
import { flow, pool } from '../../lib/sdk/index.js';
import { engineWith, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { tested } from '../support/tested.js';

const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : []);

test('on one machine a pool has its start task, preparation, release, folders, files and broadcast', async () => {
  const folder = folderWith({ 'in.txt': 'rates' });
  const notes = join(folder, 'notes');
  const t = await engineWith(`import { pool } from 'millrace';
    export const any = pool('any name/..', { default: true, start: 'echo start >> ${notes}; echo tool > tool' });
    export const f = flow('f', {
      prepare: ['sh', '-c', 'echo prepare >> ${notes}; echo preparing; cp "$MILLRACE_WORKER_DIR/tool" ready'],
      release: (ctx) => { ctx.log('releasing'); fs.appendFileSync('${notes}', 'release ' + ctx.params.n + '\\n'); },
    });
    const first = f.command('first', {
      inputFiles: (ctx) => ({ 'in/a.txt': '${folder}/in.txt' }),
      outputFiles: [{ pattern: 'out/**', to: '${folder}/sent' }, { pattern: '*.err', to: '${folder}/bad', on: 'failure' }],
      command: 'cd "$MILLRACE_ATTEMPT_DIR"; mkdir out; cat in/a.txt "$MILLRACE_RUN_DIR/ready" > out/b.txt; touch c.err',
    });
    const all = f.broadcast('all', { after: [first], run: (ctx) => ({ ...ctx.worker, files: fs.readdirSync(ctx.worker.attemptFolder) }) });
    f.fanOut('each', { after: [all], coordinatorPool: false, split: () => [1], each: (_, ctx) => ctx.worker.name,
      reduce: async (results, ctx) => { for await (const { result } of results) return [result, ctx.worker === undefined]; } });
    f.job('plain', { pool: false, run: (ctx) => ctx.worker === undefined });`);
  const run = await t.run('f', { params: { n: '1' } });
  expect(run.jobs).toMatchObject({
    first: { status: 'SUCCEEDED', outputFiles: [{ address: `${folder}/sent/out/b.txt`, bytes: 10 }] },
    all: { output: { local: { pool: 'any name/..', files: [] } }, counts: { total: 1, succeeded: 1 } },
    each: { output: ['local', true] },
    plain: { output: true },
  });
  expect(linesOf(`${folder}/sent/out/b.txt`)).toEqual(['ratestool']);
  expect(await t.log(run.id, 'first')).toMatch(/preparing.*Fetched.*Uploaded.*releasing/s);
  const { folder: own, runFolder, attemptFolder } = run.jobs.all.output.local;
  expect(own.startsWith(join(t.data, 'pools'))).toBe(true);
  expect([own, runFolder, attemptFolder].map(existsSync)).toEqual([true, false, false]);

  await t.run('f', { params: { n: '2' } });
  expect(linesOf(notes)).toEqual(['start', 'prepare', 'release 1', 'prepare', 'release 2']);
  expect(await t.call(listPools, {})).toMatchObject({ local: true, items: [] });
});

test('a failed start task or preparation fails the job, a restart tries again, and release follows any end', async () => {
  const events: string[] = [];
  const task = (name: string) => () => {
    if (events.push(name) === events.indexOf(name) + 1) throw new Error('not yet');
  };
  const tools = pool('tools', { start: task('start') });
  const f = flow('f', { pool: tools, prepare: task('prepare'), release: () => events.push('release') });
  f.job('a', { retries: 2, run: () => events.push('a') });
  const t = tested(f);
  const first = await t.run();
  expect(first.jobs.a).toMatchObject({ attempts: 1, error: { code: 'StartFailed' } });
  const second = await t.restart(first);
  expect(second.jobs.a.error).toMatchObject({ code: 'PreparationFailed', message: expect.stringContaining('not yet') });
  expect((await t.restart(second)).status).toBe('SUCCEEDED');
  expect(events).toEqual(['start', 'start', 'prepare', 'release', 'prepare', 'a', 'release']);
});

test('a kill stops a preparation, and output files that cannot be sent never make a job run twice', async () => {
  const folder = folderWith();
  const t = await engineWith(`
    export const slow = flow('slow', { pool: 'p', prepare: 'echo on > ${folder}/began; sleep 600', release: 'touch ${folder}/released' });
    slow.job('a', { run() {} });
    export const f = flow('f', { pool: 'p', failureAction: 'finishPossible' });
    const to = '${folder}/out';
    const run = (ctx) => fs.appendFileSync('${folder}/ran', 'ran\\n');
    f.job('none', { retries: 2, outputFiles: { pattern: '*.csv', to }, run });
    f.job('outside', { outputFiles: { pattern: '../*', to }, run });
    f.job('escapes', { inputFiles: { '../x': '${folder}/began' }, run });
    f.job('missing', { inputFiles: { x: '${folder}/nothing' }, run });
    f.command('fails', { outputFiles: { pattern: '*.log', to, on: 'always' }, command: 'echo why > "$MILLRACE_ATTEMPT_DIR/a.log"; exit 3' });
    f.command('kept', { outputFiles: { pattern: 'b', to }, command: 'echo > "$MILLRACE_ATTEMPT_DIR/b"' });`);
  const id = await t.start('slow');
  await until(() => existsSync(`${folder}/began`));
  await t.call(killRun, { run: id });
  expect((await t.ended(id)).jobs.a.status).toBe('KILLED');
  expect(existsSync(`${folder}/released`)).toBe(true);

  const run = await t.run('f');
  expect(run.jobs).toMatchObject({
    none: { attempts: 1, error: { code: 'OutputNotUploaded', message: expect.stringContaining('matches *.csv') } },
    outside: { error: { code: 'BadFiles' } },
    escapes: { error: { code: 'BadFiles' } },
    missing: { error: { code: 'FileNotFound' } },
    fails: { error: { code: 'CommandFailed' }, outputFiles: [{ address: `${folder}/out/a.log` }] },
  });
  expect(linesOf(`${folder}/ran`)).toEqual(['ran']);
  const again = await t.ended((await t.call(restartRun, { run: run.id })).id);
  expect(again.jobs.kept).toMatchObject({ carriedFrom: run.id, outputFiles: [{ address: `${folder}/out/b` }] });
});

test.each([
  [{ pool: 7 }, "pool must be a pool's name"],
  [{ pool: 'p', queueTimeout: '30' }, 'queueTimeout is "30"'],
  [{ inputFiles: { a: 's3://b/a' } }, 'inputFiles needs a pool'],
  [{ pool: pool('p', { strat: 'true' }) }, 'Did you mean "start"'],
  [{ pool: pool('p', { default: true }) }, 'must export a pool that is the default'],
])('the options %o are refused', async (options, message) => {
  const f = flow('f');
  f.job('a', { ...options, run() {} });
  await expect(async () => tested(f).run()).rejects.toThrow(message);
});
