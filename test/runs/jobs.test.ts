import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { killRun } from '../../lib/api/operations/index.js';
import { engineWith, statusesOf, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';

/** A zombie has ended; it only waits for a parent to notice. */
const isAlive = (pid: string) =>
  existsSync(`/proc/${pid}/stat`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

test('outputs, parameters and files reach later jobs', async () => {
  const engine = await engineWith(`
    const inner = flow('inner');
    inner.job('leaf', { run: () => 7 });
    export const f = flow('f', { params: z.object({ n: z.number(), note: z.string().default('none') }) });
    const a = f.job('a', { run: (ctx) => ({ twice: ctx.params.n * 2, note: ctx.params.note }) });
    const skipped = f.job('skipped', { when: () => false, run: () => 1 });
    const write = f.command('write', { after: { a }, command: (ctx) => ['sh', '-c', 'echo "$0" > file', '$(id) ' + ctx.inputs.a.twice] });
    const part = f.embed('part', inner);
    f.job('last', { after: { a, skipped, write, part }, run: (ctx) => [ctx.inputs, fs.readFileSync(ctx.workspace + '/file', 'utf8')] });`);
  const run = await engine.run('f', { params: { n: '21' } });
  expect(run.jobs.skipped.status).toBe('SKIPPED');
  expect(run.jobs.last.output).toEqual([{ a: { twice: 42, note: 'none' }, part: { leaf: 7 } }, '$(id) 42\n']);
});

test('a retry keeps the key and the state, and has a log of its own', async () => {
  const engine = await engineWith(`
    export const f = flow('f');
    f.job('a', { retries: 2, retryDelay: 5, run: (ctx) => {
      (ctx.state.keys ??= []).push(ctx.key);
      console.log('try', ctx.attempt);
      if (ctx.attempt < 3) throw new Error('not yet');
      return ctx.state.keys;
    } });`);
  const { id, jobs } = await engine.run('f');
  expect([jobs.a.attempts, jobs.a.output.length, new Set(jobs.a.output).size]).toEqual([3, 3, 1]);
  expect(await engine.log(id, 'a')).toBe('try 3\n');
  expect((await engine.run('f')).jobs.a.output[0]).not.toBe(jobs.a.output[0]);
});

test('a job that crashes, exits or returns what JSON would lose fails alone', async () => {
  const engine = await engineWith(`
    export const f = flow('f', { failureAction: 'finishPossible' });
    f.job('exits', { run: () => process.exit(0) });
    f.job('crashes', { run: () => new Promise(() => setTimeout(() => { throw new RangeError('late'); })) });
    f.job('loses', { retries: 2, run: () => ({ total: NaN }) });
    f.command('missing', { command: ['no-such-program'] });
    f.job('fine', { run: () => 'ok' });`);
  const { status, jobs } = await engine.run('f');
  expect([status, jobs.fine.output, jobs.loses.attempts]).toEqual(['FAILED', 'ok', 1]);
  expect(Object.values(jobs).map((job) => job.error?.code)).toEqual([
    'Exited',
    'RangeError',
    'NotStorable',
    'CommandNotStarted',
    undefined,
  ]);
  expect(jobs.crashes.error.stack).toContain('flows.ts:5');
});

describe('stopping', () => {
  test('a timeout stops a busy loop', async () => {
    const engine = await engineWith(
      `export const f = flow('f'); f.job('spin', { timeout: 50, killGrace: 0, run: () => { for (;;); } });`,
    );
    expect((await engine.run('f')).jobs.spin).toMatchObject({ status: 'FAILED', error: { code: 'Timeout' } });
  });

  test("an embedded flow's timeout stops a job inside it", async () => {
    const engine = await engineWith(
      `const inner = flow('inner'); inner.command('wait', { command: ['sleep', '600'] });
       export const f = flow('f'); f.embed('outer', inner, { timeout: 50 });`,
    );
    const { status, jobs } = await engine.run('f');
    expect([status, jobs['outer:wait'].error.message]).toEqual([
      'FAILED',
      expect.stringContaining('The embedded flow "outer" passed its timeout'),
    ]);
  });

  test.runIf(process.platform === 'linux')('a kill ends a busy loop and every process of a job', async () => {
    const pids = join(folderWith({ pids: '' }), 'pids');
    const tree = `trap "" TERM; sleep 600 & echo $! >> ${pids}; setsid sleep 600 & echo $! >> ${pids}; wait`;
    const engine = await engineWith(`
      import { execSync } from 'node:child_process';
      export const f = flow('f');
      f.command('tree', { killGrace: 50, command: '${tree}' });
      f.job('blocked', { killGrace: 50, run: () => execSync('${tree}') });
      f.job('spin', { killGrace: 50, run: () => { fs.appendFileSync('${pids}', 'spinning\\n'); for (;;); } });`);
    const run = await engine.start('f');
    const listed = () => readFileSync(pids, 'utf8').trim().split('\n');
    await until(() => listed().length === 5);
    expect(listed().filter(isAlive)).toHaveLength(4);
    await engine.call(killRun, { run });
    expect(statusesOf(await engine.ended(run))).toEqual({ tree: 'KILLED', blocked: 'KILLED', spin: 'KILLED' });
    expect(listed().filter(isAlive)).toEqual([]);
  });

  test('a kill does not wait for the delay of a retry', async () => {
    const engine = await engineWith(
      `export const f = flow('f'); f.command('a', { retries: 1, retryDelay: '1h', command: ['false'] });`,
    );
    const run = await engine.start('f');
    await until(async () => (await engine.show(run)).jobs.a.waitingFor?.startsWith('its retry'));
    await engine.call(killRun, { run });
    expect((await engine.ended(run)).status).toBe('KILLED');
  });
});

test('a job gets only its own secrets, and they are masked', async () => {
  vi.stubEnv('LEDGER_PASSWORD', 'open-sesame');
  const engine = await engineWith(`
    export const f = flow('f', { failureAction: 'finishPossible' });
    f.job('own', { secrets: ['LEDGER_PASSWORD'], run: (ctx) => { throw new Error('bad ' + ctx.secrets.LEDGER_PASSWORD); } });
    f.job('other', { run: () => process.env.LEDGER_PASSWORD ?? 'unset' });`);
  const { id, jobs } = await engine.run('f');
  expect([jobs.own.error.message, jobs.other.output]).toEqual(['bad ***', 'unset']);
  expect(await engine.log(id, 'own')).toContain('bad ***');
});

test('any job name works', async () => {
  const names = [
    'two words',
    '表',
    '長'.repeat(200),
    `${'x'.repeat(199)}1`,
    `${'x'.repeat(199)}2`,
    'Begin run',
    'a',
    'a waits',
    '__proto__',
    '${x} "q" \\',
    'a:b',
  ];
  const engine = await engineWith(`
    export const f = flow('夜間 batch');
    ${JSON.stringify(names)}.forEach((name, at, all) => f.job(name, { after: all.slice(Math.max(0, at - 2), at), run: () => name }));`);
  const run = await engine.run('夜間 batch');
  expect(Object.entries(run.jobs).map(([name, job]) => [name, job.output])).toEqual(names.map((name) => [name, name]));
});

test('of many jobs at once, each runs exactly once, whatever its neighbours do to their threads', async () => {
  const ran = join(folderWith(), 'ran');
  const engine = await engineWith(`
    export const f = flow('f', { failureAction: 'finishPossible' });
    const deeds = { 20: () => process.exit(1), 40: () => { for (;;); }, 60: () => void setInterval(() => {}, 1000), 80: () => new Promise((done) => setTimeout(done, 50)) };
    for (let at = 0; at < 120; at++) {
      f.job('j' + at, { ...(at === 40 && { timeout: '1s', killGrace: 0 }), run: () => { fs.appendFileSync('${ran}', at + ' '); console.log(at); return deeds[at]?.() ?? at; } });
    }`);
  const run = await engine.run('f');
  const failed = Object.entries(run.jobs).flatMap(([name, { error }]) => (error ? `${name} ${error.code}` : []));
  expect(failed).toEqual(['j20 Exited', 'j40 Timeout']);
  expect(
    readFileSync(ran, 'utf8')
      .trim()
      .split(' ')
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...Array(120).keys()]);
  expect([run.jobs.j119.output, await engine.log(run.id, 'j21')]).toEqual([119, '21\n']);
});
