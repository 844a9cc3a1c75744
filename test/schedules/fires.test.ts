import { describe, expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { startTimer } from '../../lib/local/timer.js';
import { fireSchedule } from '../../lib/schedules/fire.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { jobsOf, seededRandom } from '../support/graphs.js';
import { iso, outcomes, REF, rig, scheduled } from './rig.js';

const NIGHTLY = { cron: '0 0 2 ? * *' };
const OPS = { notify: { failure: ['ops@example.com'] } };
const HOUR = 3_600_000;

describe('faults that other schedulers have had', () => {
  test('a tick that is delivered twice at once, and again after its run, makes one run', async () => {
    const one = rig('2027-01-04T01:00Z');
    await one.deploy(scheduled({ ...NIGHTLY, overlap: 'allow' }));
    await one.clock.jump('1h');
    await Promise.all([fireSchedule(one.services, REF), fireSchedule(one.services, REF), sweep(one.services)]);
    await one.quiet();
    await fireSchedule(one.services, REF);
    expect(await one.fires()).toMatchObject([{ outcome: 'run', status: 'SUCCEEDED' }]);
    expect(one.calls).toMatchObject([{ scheduledTime: Date.parse('2027-01-04T02:00Z') }]);
    expect((await one.call(api.listRuns, {})).items).toHaveLength(1);
  });

  test.each([
    ['before', ['missed', 'missed', 'missed', 'run']],
    ['after', ['run', 'missed', 'missed', 'run']],
  ])('a process that dies just %s the claim blocks no later tick', async (when, expected) => {
    const first = rig('2027-01-04T01:00Z');
    await first.deploy(scheduled({ ...NIGHTLY, overlap: 'queue' }, OPS));
    await first.clock.jump('1h');
    const died = new Promise((die) => {
      const hang = () => new Promise(() => die(undefined));
      if (when === 'before') first.hooks.beforeWrite = hang;
      else first.machines.start = hang;
    });
    void fireSchedule(first.services, REF);
    await died;
    await first.close();

    const second = rig('2027-01-07T02:00Z', { data: first.data });
    await second.settle();
    const fires = await second.fires();
    expect(fires.map(({ outcome }) => outcome)).toEqual(expected);
    expect(fires.filter(({ run }) => run).map(({ status }) => status)).toEqual(
      expected.filter((o) => o === 'run').fill('SUCCEEDED'),
    );
    expect(second.sent.map(({ subject }) => subject)).toEqual([
      `test/f missed ${when === 'before' ? 3 : 2} scheduled runs`,
    ]);
  });

  test('New York: 300 five-minute runs in the long day, one at 01:30, and one past the gap', async () => {
    const timezone = 'America/New_York';
    const autumn = rig('2025-11-02T03:59Z');
    const schedules = [
      { name: 's', cron: '0 0/5 * * * ?', timezone, overlap: 'allow' },
      { name: 'daily', cron: '0 30 1 * * ?', timezone, overlap: 'allow' },
    ];
    await autumn.deploy(scheduled({}, { schedules }));
    await autumn.clock.jump('1m');
    for (; autumn.clock.now() < Date.parse('2025-11-03T05:00Z'); await autumn.clock.jump('5m'))
      await sweep(autumn.services);
    expect(
      new Set((await autumn.fires()).filter(({ status }) => status === 'SUCCEEDED').map(({ run }) => run)).size,
    ).toBe(300);
    expect(outcomes(await autumn.fires({ name: 'daily' }))).toEqual(['11-02T05:30 run']);

    const spring = rig('2025-03-09T05:00Z');
    await spring.deploy(scheduled({ cron: '0 30 2 * * ?', timezone }));
    for (const time of ['06:30', '07:00', '07:30', '23:00']) await spring.at(`2025-03-09T${time}Z`);
    expect(outcomes(await spring.fires())).toEqual(['03-09T07:00 run']);
  });
});

test.each(['none', 'latest', 'all'])(
  'catchUp %s: a year of duplicated, late, reordered and dropped deliveries gives each fire one record',
  async (catchUp) => {
    const random = seededRandom(catchUp.length);
    const start = Date.parse('2027-01-01T05:00Z');
    const year = rig(start);
    await year.deploy(scheduled({ cron: '0 30 2 * * ?', timezone: 'America/New_York', catchUp }));
    const due = Array.from({ length: 365 }, (_, day) => {
      const date = iso(start + day * 24 * HOUR).slice(0, 10);
      const time = date === '2027-03-14' ? '07:00' : date > '2027-03-14' && date < '2027-11-07' ? '06:30' : '07:30';
      return Date.parse(`${date}T${time}Z`);
    });
    const deliveries = due
      .flatMap((at) =>
        Array.from(
          { length: [0, 1, 1, 2, 3][Math.floor(random() * 5)] },
          () => at + Math.floor(random() < 0.3 ? random() * 72 * HOUR : random() * 60_000),
        ),
      )
      .filter((at) => at < due.at(-1))
      .sort((a, b) => a - b);
    for (const at of deliveries) {
      await year.clock.jump(at - year.clock.now());
      await Promise.all([fireSchedule(year.services, REF), random() < 0.3 && fireSchedule(year.services, REF)]);
      await year.quiet();
    }
    await year.at(due.at(-1));
    const fires = await year.fires();
    expect(fires.map(({ scheduledTime }) => scheduledTime)).toEqual(due.map(iso));
    const ran = fires.filter(({ outcome }) => outcome === 'run');
    expect(year.calls.map(({ scheduledTime }) => iso(scheduledTime))).toEqual(
      ran.map(({ scheduledTime }) => scheduledTime),
    );
    expect(fires.filter(({ outcome, reason }) => outcome === 'missed' && reason).length).toBe(365 - ran.length);
    if (catchUp === 'all') expect(ran).toHaveLength(365);
    else expect(ran.length).toSatisfy((count) => count > 150 && count < 365);
  },
);

describe('after an outage', () => {
  test.each([
    ['none', ['missed', 'missed', 'missed']],
    ['latest', ['missed', 'missed', 'run']],
    ['all', ['run', 'run', 'run']],
  ])('catchUp %s', async (catchUp, expected) => {
    const { deploy, at, fires } = rig('2027-01-04T01:00Z');
    await deploy(scheduled({ ...NIGHTLY, catchUp }));
    await at('2027-01-06T09:00Z');
    expect((await fires()).map(({ outcome }) => outcome)).toEqual(expected);
  });

  test('catching up runs one fire at a time, in order, and holds the rest back', async () => {
    const { deploy, at, hooks, running, end, settle, fires, calls } = rig('2027-01-04T00:30Z');
    await deploy(scheduled({ every: '1h', catchUp: 'all' }));
    hooks.behave = () => 'hold';
    await at('2027-01-05T16:30Z');
    expect([running().length, (await fires()).length]).toEqual([1, 30]);
    hooks.behave = () => undefined;
    await end(calls[0].run);
    await settle();
    expect(calls.map(({ scheduledTime }) => scheduledTime)).toEqual(
      Array.from({ length: 40 }, (_, n) => Date.parse('2027-01-04T01:00Z') + n * HOUR),
    );
  });

  test('a very long one is recorded in spans, and reported once', async () => {
    const { deploy, at, fires, sent } = rig('2027-01-04T00:00Z');
    await deploy(scheduled({ every: '1s' }, OPS));
    await at('2027-01-04T03:00:10Z');
    const all = await fires();
    expect(all.reduce((sum, { count }) => sum + count, 0)).toBe(10_810);
    expect(all.length).toBeLessThan(2100);
    expect(sent[0].subject).toBe('test/f missed 10808 scheduled runs');
  });
});

test('a fire carries the options of its schedule, and a restart keeps its time', async () => {
  const { deploy, at, fires, show, hooks, call, quiet, calls } = rig('2027-01-04T16:00Z');
  const options = { params: { date: '{scheduled-1d:yyyy-MM-dd}' }, failureAction: 'finishPossible', disabled: ['b'] };
  await deploy(scheduled({ ...NIGHTLY, timezone: 'Asia/Seoul', ...options }, { jobs: jobsOf(['a', 'b']) }));
  hooks.behave = () => 'fail';
  await at('2027-01-04T17:00:30Z');
  const [{ run }] = await fires();
  expect(await show(run)).toMatchObject({
    ...options,
    params: { date: '2027-01-04' },
    status: 'FAILED',
    launchedBy: 'schedule s',
  });
  hooks.behave = () => undefined;
  await at('2027-01-05T03:00Z');
  const again = await call(api.restartRun, { run });
  await quiet();
  expect(calls.map(({ scheduledTime }) => iso(scheduledTime))).toEqual(Array(2).fill('2027-01-04T17:00:00.000Z'));
  expect(await fires()).toMatchObject([{ run: again.id, status: 'SUCCEEDED' }]);
});

test('a fire never restarts an instance, and a launch that is refused is recorded', async () => {
  const { deploy, at, fires, hooks, calls, sent, call } = rig('2027-01-04T01:00Z');
  await deploy(
    scheduled(
      { ...NIGHTLY, params: { month: '{scheduled:yyyy-MM}' } },
      { identity: ['month'], jobs: jobsOf(['a', 'b']) },
    ),
  );
  await call(api.saveSchedule, {
    ...REF,
    name: 'other',
    at: '2027-01-06',
    params: { month: 'x' },
    disabled: ['b'],
    ...OPS,
  });
  hooks.behave = () => 'fail';
  await at('2027-01-04T02:00Z');
  await at('2027-01-05T02:00Z');
  expect(await fires()).toMatchObject([{ outcome: 'run' }, { outcome: 'skipped', status: 'FAILED' }]);
  expect(new Set(calls.map(({ run }) => run)).size).toBe(1);

  await deploy({ name: 'f', jobs: jobsOf(['a']) });
  await at('2027-01-06T00:00Z');
  expect(await fires({ name: 'other' })).toMatchObject([
    { outcome: 'missed', reason: expect.stringMatching(/no such job/) },
  ]);
  expect(sent).toMatchObject([
    { subject: 'test/f missed a scheduled run', text: expect.stringMatching(/Cannot disable "b"/) },
  ]);
});

test('a saved calendar is asked when the time comes', async () => {
  const { deploy, at, fires, call } = rig('2027-04-20T00:00Z');
  const flow = scheduled({ cron: '0 9 25 * *', calendar: 'bank', onHoliday: 'next' });
  await expect(deploy(flow)).rejects.toThrow(/no calendar "bank"/);
  await call(api.saveCalendar, { name: 'bank' });
  await deploy(flow);
  await at('2027-04-25T09:00Z');
  await call(api.saveCalendar, { name: 'bank', holidays: ['2027-04-26'] });
  expect((await call(api.showSchedule, REF)).nextFire).toBe('2027-04-27T09:00:00.000Z');
  await at('2027-04-26T09:00Z');
  await at('2027-04-27T09:00Z');
  expect(outcomes(await fires())).toEqual(['04-25T09:00 moved', '04-26T09:00 moved', '04-27T09:00 run']);
  await expect(call(api.deleteCalendar, { name: 'bank' })).rejects.toThrow(/uses calendar "bank"/);
});

test('the local timer fires with no sweep, even while a mail server hangs', async () => {
  const messenger = { mail: () => new Promise(() => {}) };
  const { deploy, services, clock, fires } = rig('2027-01-04T00:00Z', { ports: { messenger } });
  const success = Array.from({ length: 40 }, (_, n) => `user${n}@example.com`);
  await deploy(scheduled({ every: '10s', notify: { success } }));
  const stop = startTimer(services);
  await clock.advance('59s');
  stop();
  expect((await fires()).map(({ status }) => status)).toEqual(Array(5).fill('SUCCEEDED'));
});

test('an idle sweep reads no more with 300 schedules than with one', async () => {
  const readsWith = async (flows) => {
    const { deploy, services, hooks } = rig('2027-01-04T00:00Z');
    await deploy(flows);
    hooks.reads = 0;
    await sweep(services);
    return hooks.reads;
  };
  const schedules = Array.from({ length: 100 }, (_, n) => ({ name: `s${n}`, ...NIGHTLY }));
  expect(await readsWith(['f', 'g', 'h'].map((name) => scheduled({}, { name, schedules })))).toBe(
    await readsWith(scheduled(NIGHTLY)),
  );
});
