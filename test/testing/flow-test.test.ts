import { expect, expectTypeOf, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { flow } from '../../lib/sdk/index.js';
import { testFlow } from '../../lib/testing/index.js';
import { NOW, tested } from '../support/tested.js';

test("a flow runs on the test's own objects, with typed parameters and outputs", async () => {
  const bank = { charge: async (_cents: number): Promise<string> => Promise.reject(new Error('the real bank')) };
  const settle = flow('settle', { params: z.object({ day: z.date(), fee: z.number().default(15) }) });
  const tariff = settle.job('tariff', { run: ({ params }) => ({ cents: params.fee * 100, day: params.day }) });
  const charge = settle.job('charge', {
    after: { tariff },
    run: (ctx) => {
      ctx.log('due', ctx.scheduledTime.toISOString());
      return bank.charge(ctx.inputs.tariff.cents);
    },
  });
  const spy = vi.spyOn(bank, 'charge').mockResolvedValue('receipt');
  await using bench = testFlow(settle, { now: NOW });
  const run = await bench.run({ params: { day: new Date(NOW) } });

  expect(run).toMatchObject({ status: 'SUCCEEDED', startedAt: NOW, endedAt: NOW });
  expect(spy).toHaveBeenCalledExactlyOnceWith(1500);
  expectTypeOf(run.output(tariff)).toEqualTypeOf<{ cents: number; day: string }>();
  expect([run.output(tariff), run.output(charge)]).toEqual([{ cents: 1500, day: NOW }, 'receipt']);
  expect(await run.log(charge)).toBe(`due ${NOW}\n`);
  await expect(bench.run({ params: { day: new Date(NOW), fee: 'x' } })).rejects.toThrow('Parameter "fee"');
});

test('a job of any kind can be stubbed, whole or in part, and the flow is left as it was', async () => {
  const inner = flow('inner');
  inner.job('deep', { run: () => 'real' });
  const outer = flow('outer');
  const send = outer.command('send', { command: ['false'], secrets: ['KEY'] });
  const part = outer.embed('part', inner, { after: [send] });
  const sum = outer.fanOut('sum', {
    after: { part },
    split: () => [1, 2, 3],
    each: (n) => n,
    reduce: async (results) => {
      let total = 0;
      for await (const { result } of results) total += result;
      return total;
    },
  });
  const bench = tested(outer)
    .stub(send, () => undefined)
    .stub(part, () => ({ deep: 'stub' }))
    .stub(sum, { each: (n) => n * 10 });
  const run = await bench.run();
  expect(Object.keys(run.jobs)).toEqual(['send', 'part', 'sum']);
  expect([run.output(part), run.output(sum)]).toEqual([{ deep: 'stub' }, 60]);

  const real = await bench.unstub(part).unstub(sum).run();
  expect([real.output('part:deep'), real.output(sum)]).toEqual(['real', 6]);
  expect(() => bench.stub('sen', () => 1)).toThrow('send');
  expect(() => bench.stub(sum, { total: 5 })).toThrow('stub(job, () => output)');
});

test('commands really run, with only the secrets that the test gives', async () => {
  vi.stubEnv('KEY', 'the real key');
  onTestFinished(() => vi.unstubAllEnvs());
  const subject = flow('f');
  const show = subject.command('show', { command: 'echo "$KEY" | wc -c', secrets: ['KEY'] });
  const refused = await tested(subject).run();
  expect(() => refused.output(show)).toThrow('Give it to testFlow');
  const run = await tested(subject, { secrets: { KEY: 'test' } }).run();
  expect((await run.log(show)).trim()).toBe('5');
});

test('retries and timeouts follow the clock that the test moves', async () => {
  const subject = flow('f');
  const poll = subject.job('poll', { retries: 2, retryDelay: '10m', timeout: '1h', run: () => 'real' });
  const bench = tested(subject).stub(poll, async ({ attempt }) => {
    if (attempt === 1) throw new Error('not yet');
    await bench.clock.sleep(attempt === 2 ? '2h' : '90s');
    return 'there';
  });
  const run = await bench.start();
  const pollNow = async () => (await bench.show(run)).jobs.poll;
  await bench.clock.advance(599_999);
  expect(await pollNow()).toMatchObject({ attempts: 1 });
  await bench.clock.advance(1);
  expect(await pollNow()).toMatchObject({ attempts: 2, status: 'RUNNING' });
  await bench.clock.advanceTo('2027-01-04T03:10:00Z');
  expect((await pollNow()).pastAttempts.map(({ error }) => error.code)).toEqual(['Error', 'Timeout']);

  const ended = await bench.finish(run);
  expect([ended.output(poll), ended.endedAt]).toEqual(['there', '2027-01-04T03:21:30.000Z']);
  await expect(bench.clock.advanceTo(NOW)).rejects.toThrow('cannot go back');
  await expect(bench.clock.advance('soon')).rejects.toThrow('"soon"');
});

test('a run skips a delay of a day, and moving the clock fires no schedule', async () => {
  const subject = flow('f');
  const run = vi.fn(({ attempt }) => (attempt === 1 ? Promise.reject(new Error('closed')) : 'open'));
  subject.job('call', { retries: 1, retryDelay: '24h', run });
  subject.schedule?.('hourly', { every: '1h' });
  expect(await tested(subject).run()).toMatchObject({ status: 'SUCCEEDED', endedAt: '2027-01-05T02:00:00.000Z' });
  expect(run).toHaveBeenCalledTimes(2);
});

test('code that ignores a kill is cut off after its grace, and can save nothing more', async () => {
  const subject = flow('f');
  let context;
  subject.job('deaf', {
    killGrace: '20s',
    run: (ctx) => {
      context = ctx;
      return new Promise(() => {});
    },
  });
  const bench = tested(subject);
  const run = await bench.finish(await bench.kill(await bench.start()));
  expect(run).toMatchObject({ status: 'KILLED', endedAt: '2027-01-04T02:00:20.000Z' });
  context.state.late = true;
  await expect(context.checkpoint()).rejects.toThrow('already ended');
});

test('a faulty flow is refused with its line', async () => {
  const subject = flow('f');
  subject.job('a', { retires: 2, run: () => 1 });
  await expect(tested(subject).run()).rejects.toThrow(/flow-test\.test\.ts:\d+: Job "a": there is no option "retires"/);
  expect(() => testFlow(undefined)).toThrow('takes a flow');
});
