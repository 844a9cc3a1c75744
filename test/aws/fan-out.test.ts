import { expect, test } from 'vitest';
import { runStep } from '../../lib/control/runner.js';
import { channel, withSubtasks } from '../fan-out/support.js';
import { motoEngine } from './support/engine.js';
import { motoForFile } from './support/moto.js';

const moto = motoForFile();

test.each([
  ['INLINE', 3],
  ['DISTRIBUTED', 41],
])('a fan-out goes through an %s Map, with a worker that dies and one that yields', async (mode, workers) => {
  const files = channel();
  const t = withSubtasks(await motoEngine(moto));
  await t.register(`${files.prelude}
    f.fanOut('each', { split: () => ['dies', 'yields', 'plain'], id: (x) => x, labels: (x) => ({ kind: x }),
      workers: ${workers}, failover: true, killGrace: 0, reduce: sum,
      each: async (x, ctx) => {
        note(x);
        if (x === 'yields' && !ctx.state.yielded) {
          while (!ctx.shouldYield) await sleep(10);
          ctx.state.yielded = true;
          return ctx.yield();
        }
        return 1;
      } });`);

  const runner = moto.functions.get(t.settings.name);
  const turns = [0, 0, 0];
  moto.functions.set(t.settings.name, (event) => {
    if (event.op !== 'work' || event.token) return runner(event);
    turns[event.worker]++;
    if (event.worker === 1) return runStep(t.services, event, { deadline: t.services.clock.now() + 19_000 });
    if (event.worker === 2 || turns[0] > 1) return runner(event);
    // The function is ended once its subtask has run: nothing more of it reaches the store, and its holder is gone.
    return new Promise((_, reject) => {
      const never = new Promise(() => {});
      const call = (request) =>
        t.services.sandbox.call(request).then(() => {
          reject(Object.assign(new Error('Runtime exited'), { name: 'Runtime.ExitError' }));
          return never;
        });
      const clock = { now: t.services.clock.now, after: () => () => {} };
      const sandbox = Object.assign(Object.create(t.services.sandbox), { call });
      void runStep({ ...t.services, clock, sandbox, presence: { id: 'gone', isDead: () => false } }, event);
    });
  });
  // Spares the test the thirty seconds in which the lease would lapse.
  t.services.presence.isDead = (id) => id === 'gone';

  const { id, jobs } = await t.run('f');
  expect(jobs.each).toMatchObject({ status: 'SUCCEEDED', output: 3, counts: { total: 3, succeeded: 3 } });
  expect(await t.brief(id)).toEqual(['dies SUCCEEDED 2', 'yields SUCCEEDED 1', 'plain SUCCEEDED 1']);
  expect((await t.subtask(id, 'dies')).history[0].error.code).toBe('WorkerLost');
  expect([turns[0], turns[2]]).toEqual([2, 1]);
  expect(turns[1]).toBeGreaterThan(1);
  expect(await t.subtasks(id, { labelPrefix: ['kind=Pl'] })).toMatchObject([{ id: 'plain' }]);
  const created = moto.calls.findLast(({ operation }) => operation === 'CreateStateMachine');
  expect(JSON.parse(created.body.toString()).definition).toContain(`"Mode":"${mode}"`);
});
