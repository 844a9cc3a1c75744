import { expect, test, vi } from 'vitest';
import { motoForFile } from './support/moto.js';
import { eventually, poolEngine } from './support/pools.js';

const moto = motoForFile();

// Several processes share moto, which is slow on a busy machine.
vi.setConfig({ testTimeout: 300_000 });

test('of three busy workers one is killed, one drained and one frozen, and each run ends rightly', async () => {
  const t = await poolEngine(
    moto,
    `const declare = (name, options) => {
      const f = flow(name, { pool: 'tools' });
      const job = f.job('job', { killGrace: '1s', ...options, run: async (ctx) => {
        note(ctx, name);
        if (ctx.attempt === 1) await gate(name);
        fs.writeFileSync(ctx.workspace + '/by', who(ctx));
        ctx.state.by = who(ctx);
        return who(ctx);
      } });
      f.job('next', { after: [job], pool: false, run: (ctx) => fs.readFileSync(ctx.workspace + '/by', 'utf8') });
      return f;
    };
    export default [declare('killed'), declare('drained'), declare('frozen', { failover: true })];`,
  );
  const started = await Promise.all(
    ['a', 'b', 'c'].map(async (name) => [name, await t.worker(name, '--lease', '10s')]),
  );
  const names = ['killed', 'drained', 'frozen'];
  const [killed, drained, frozen] = await Promise.all(names.map((flow) => t.start(flow)));
  await eventually(() => names.every((name) => t.noted(name).length > 0));
  const on = (flow: string) => Object.fromEntries(started)[t.noted(flow)[0]];
  // Long jobs need no message: their leases guard them.
  const lane = { pool: 'tools', steady: false };
  await eventually(async () => !Object.values(await t.services.queues.count(lane)).some(Boolean));

  on('killed').child.kill('SIGKILL');
  on('frozen').child.kill('SIGSTOP');
  on('drained').child.kill('SIGTERM');
  await eventually(async () => (await t.pool()).workers.some(({ status }) => status === 'DRAINING'));
  t.open('drained');
  expect((await t.ended(drained)).jobs).toMatchObject({
    job: { status: 'SUCCEEDED', attempts: 1 },
    next: { output: t.noted('drained')[0] },
  });
  expect((await on('drained').done).code).toBe(0);

  await t.worker('d');
  await eventually(async () => (await t.pool()).workers.filter(({ status }) => status === 'LOST').length === 2);
  await eventually(async () => {
    await t.sweep();
    return (await t.job(killed, 'job')).error && (await t.job(frozen, 'job')).pastAttempts[0];
  });
  expect(await t.ended(killed)).toMatchObject({
    status: 'FAILED',
    jobs: { job: { attempts: 1, error: { code: 'InDoubt' } }, next: { status: 'CANCELLED' } },
  });
  const ended = await t.ended(frozen);
  expect(ended.jobs).toMatchObject({
    job: { status: 'SUCCEEDED', output: 'd', attempts: 2, pastAttempts: [{ error: { code: 'WorkerLost' } }] },
    next: { output: 'd' },
  });

  // Its job now runs on to its end, and tries to save its state, its files and its output.
  const records = () => t.services.store.query({ pk: `test/run/${frozen}`, prefix: 'job/' });
  const before = await records();
  t.open('frozen');
  on('frozen').child.kill('SIGCONT');
  await eventually(() => on('frozen').output.stdout.includes('ended job'));
  expect(await records()).toEqual(before);
  expect(await t.show(frozen)).toEqual(ended);
  expect(names.map((name) => t.noted(name).length)).toEqual([1, 1, 2]);
});

test('work that a leaving worker stops cleanly goes on elsewhere and spends no retry; other work is in doubt', async () => {
  const t = await poolEngine(
    moto,
    `export const f = flow('f', { pool: 'tools', failureAction: 'finishPossible' });
    const waits = (name) => async (ctx) => { note(ctx, name); if (who(ctx) === 'a') await gate('never', ctx.signal); };
    f.job('heeds', { run: waits('heeds') });
    f.job('deaf', { killGrace: 200, retries: 0, run: async (ctx) => { note(ctx, 'deaf'); await gate('never'); } });
    f.command('traps', { env: { NOTES: at('notes') }, command: \`trap 'exit 75' TERM; echo "traps $MILLRACE_ATTEMPT" >> "$NOTES"
      while [ $MILLRACE_ATTEMPT = 1 ]; do sleep 0.1; done\` });
    f.fanOut('each', { workers: 1, concurrency: 1, split: () => [1, 2], each: (n, ctx) => waits('each ' + n)(ctx), reduce: (_, ctx) => who(ctx) });
    f.chunks('rows', { size: 1, read: () => [1, 2, 3], write: async ([n], ctx) => { note(ctx, 'row ' + n); await gate('rows'); } });`,
  );
  const a = await t.worker('a', '--slots', '5');
  const id = await t.start('f');
  await eventually(() => ['heeds', 'deaf', 'traps', 'each 1', 'row 1'].every((name) => t.noted(name)[0]));
  a.child.kill('SIGTERM');
  await eventually(() => a.output.stdout.includes('Draining'));
  t.open('rows');
  await eventually(() => a.output.stdout.includes('ended rows'));
  a.child.kill('SIGTERM');
  await t.worker('b', '--slots', '5');

  const { jobs } = await t.ended(id);
  const handedBack = { status: 'SUCCEEDED', attempts: 2, pastAttempts: [{ error: { code: 'Preempted' } }] };
  expect(jobs).toMatchObject({
    heeds: handedBack,
    traps: handedBack,
    deaf: { status: 'FAILED', attempts: 1, error: { code: 'InDoubt' } },
    each: { status: 'SUCCEEDED', attempts: 1, output: 'b', counts: { succeeded: 2 } },
    rows: { status: 'SUCCEEDED', attempts: 1, counts: { written: 3 } },
  });
  const where = ['deaf', 'each 1', 'each 2', 'row 1', 'row 2', 'row 3'].map((name) => t.noted(name).join());
  expect(where).toEqual(['a', 'a,b', 'b', 'a', 'b', 'b']);
  expect(await a.done).toMatchObject({ code: 0, stdout: expect.not.stringContaining('fault') });
});

test('steady workers serve a run with one slot through a retry, a short drain and a worker killed in a fan-out', async () => {
  const t = await poolEngine(
    moto,
    `export const f = flow('f', { pool: 'tools', spot: false, maxParallel: 1 });
    const flaky = f.job('flaky', { retries: 1, run: async (ctx) => {
      note(ctx, 'flaky');
      if (ctx.attempt === 1) await gate('never', ctx.signal);
      if (ctx.attempt === 2) throw new Error('once');
    } });
    f.fanOut('each', { after: [flaky], workers: 1, concurrency: 1, failover: true, killGrace: '1s', coordinatorPool: false,
      split: () => [1], each: async (_, ctx) => { note(ctx, 'each'); if (who(ctx) === 'b') await gate('never'); } });`,
  );
  await expect(t.worker('broken', '--start', 'exit 3')).rejects.toThrow('The start task failed');
  const a = await t.worker('a', '--steady', '--drain', '100ms', '--start', 'true');
  const id = await t.start('f');
  await eventually(() => t.noted('flaky')[0]);
  a.child.kill('SIGTERM');
  const b = await t.worker('b', '--steady', '--lease', '10s');
  await eventually(() => t.noted('each')[0]);
  b.child.kill('SIGKILL');
  await t.worker('c', '--steady');
  await eventually(async () => (await t.pool()).workers.some(({ status }) => status === 'LOST'));
  await eventually(async () => {
    await t.sweep();
    return t.noted('each')[1];
  });

  expect((await t.ended(id)).jobs).toMatchObject({
    flaky: { status: 'SUCCEEDED', pastAttempts: [{ error: { code: 'Preempted' } }, { error: { message: 'once' } }] },
    each: { status: 'SUCCEEDED', counts: { succeeded: 1 } },
  });
  expect([t.noted('flaky').join(), t.noted('each').join()]).toEqual(['a,b,b', 'b,c']);
});
