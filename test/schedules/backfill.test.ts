import { expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { outcomes, REF, rig, scheduled } from './rig.js';

const NIGHTLY = { cron: '0 0 2 ? * *', params: { date: '{scheduled:MM-dd}' } };
const RANGE = { ...REF, from: '2027-01-01', to: '2027-01-06' };
const dates = (calls) => calls.map(({ params }) => params.date).join(' ');

/** On the 7th: the 3rd succeeded, the 4th failed, the 5th and 6th were missed, and the schedule is new since the 3rd. */
async function history(flow = {}) {
  const engine = rig('2027-01-03T00:00Z');
  await engine.deploy(scheduled({ ...NIGHTLY, catchUp: 'none' }, flow));
  engine.hooks.behave = ({ params }) => (params.date === '01-04' ? 'fail' : undefined);
  for (const time of ['03T02:00', '04T02:00', '07T00:00']) await engine.at(`2027-01-${time}Z`);
  engine.hooks.behave = () => undefined;
  engine.calls.length = 0;
  return engine;
}

test.each([
  [undefined, {}, '01-01 01-02 01-05 01-06'],
  ['failed', {}, '01-01 01-02 01-04 01-05 01-06'],
  ['all', {}, '01-01 01-02 01-03 01-04 01-05 01-06'],
  ['all', { identity: ['date'] }, '01-01 01-02 01-04 01-05 01-06'],
])('include %s on %j runs what its dry run lists', async (include, flow, expected) => {
  const { call, calls, settle, fires } = await history(flow);
  const preview = await call(api.previewBackfill, { ...RANGE, include });
  await settle();
  expect([dates(preview.fires.filter(({ action }) => action !== 'skip')), calls]).toEqual([expected, []]);
  const { id } = await call(api.startBackfill, { ...RANGE, include });
  await settle();
  expect(dates(calls)).toBe(expected);
  const counts = { total: 6, launched: preview.toRun, succeeded: preview.toRun, failed: 0, skipped: 6 - preview.toRun };
  expect(await call(api.showBackfill, { backfill: id })).toMatchObject({ status: 'SUCCEEDED', counts });
  expect((await fires()).map(({ outcome }) => outcome)).toEqual(Array(6).fill('run'));
  expect((await call(api.previewBackfill, RANGE)).toRun).toBe(0);
});

test('it keeps to its concurrency, survives a crash, and repeats nothing', async () => {
  const first = rig('2027-01-07T00:00Z');
  await first.deploy(scheduled(NIGHTLY));
  first.hooks.behave = () => 'hold';
  const { id } = await first.call(api.startBackfill, { ...RANGE, concurrency: 2 });
  await first.settle();
  await first.end(first.calls[0].run);
  expect([dates(first.calls), first.running().length]).toEqual(['01-01 01-02 01-03', 2]);
  await first.close();

  const second = rig('2027-01-07T00:01Z', { data: first.data });
  await second.settle();
  expect(second.calls.map(({ params }) => params.date).sort()).toEqual(['01-04', '01-05', '01-06']);
  // The two that were running are in doubt, which is for a person to settle.
  expect(await second.call(api.showBackfill, { backfill: id })).toMatchObject({
    status: 'FAILED',
    counts: { succeeded: 4, failed: 2 },
  });
});

test('two backfills of one range run each fire once', async () => {
  const { call, calls, settle } = await history();
  await Promise.all([1, 2].map(() => call(api.startBackfill, { ...RANGE, concurrency: 3 })));
  await settle();
  expect(calls.map(({ params }) => params.date).sort()).toEqual(['01-01', '01-02', '01-05', '01-06']);
});

test("tonight's fire waits for a backfill's run and is not skipped; a cancel launches no more", async () => {
  const { deploy, call, hooks, settle, at, end, calls, clock } = rig('2027-01-07T01:59:50Z');
  await deploy(scheduled(NIGHTLY));
  hooks.behave = ({ params }) => (params.date === '01-01' ? 'hold' : undefined);
  const { id } = await call(api.startBackfill, RANGE);
  await settle();
  await at(clock.now() + 10_000);
  await call(api.cancelBackfill, { backfill: id });
  await end(calls[0].run);
  await settle();
  expect([dates(calls), (await call(api.showBackfill, { backfill: id })).status]).toEqual(['01-01 01-07', 'CANCELLED']);
});

test('days that ran when the schedule had another time are not missing', async () => {
  const { call } = await history();
  await call(api.editSchedule, { ...REF, set: { cron: '0 0 3 ? * *' } });
  expect(dates((await call(api.previewBackfill, RANGE)).fires.filter(({ action }) => action === 'run'))).toBe(
    '01-01 01-02 01-05 01-06',
  );
});

test('it keeps to the calendar and to the past, and refuses a bad range', async () => {
  const { deploy, call, settle, fires } = rig('2027-01-06T00:00Z');
  await deploy(scheduled({ ...NIGHTLY, calendar: { name: 'bank', holidays: ['2027-01-01'] } }));
  await call(api.startBackfill, { ...RANGE, to: '2027-12-31' });
  await settle();
  expect(outcomes(await fires())).toEqual(['01-04T02:00 run', '01-05T02:00 run']);
  await expect(call(api.startBackfill, { ...RANGE, to: '2026-01-01' })).rejects.toThrow(/ends before it begins/);
  await expect(call(api.startBackfill, { ...RANGE, from: '1/2/27' })).rejects.toThrow(/from is "1\/2\/27"/);
  await call(api.editSchedule, { ...REF, set: { every: '1s' }, unset: ['calendar'] });
  await expect(call(api.startBackfill, RANGE)).rejects.toThrow(/more than 100000 fires/);
});
