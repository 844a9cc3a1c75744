import { expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { outcomes, REF, rig, scheduled } from './rig.js';

const DATE = { date: '{scheduled:yyyy-MM-dd}' };
const AFTER = [{ project: 'bank', flow: 'settle' }, { flow: 'rates' }];

/** "f" waits for two flows: one at 02:00 in Seoul in another project, and one at 05:00 UTC. */
async function chain(options = {}) {
  const engine = rig('2027-01-04T12:00Z');
  const settle = scheduled(
    { cron: '0 2 * * *', timezone: 'Asia/Seoul', params: DATE },
    { name: 'settle', identity: ['date'] },
  );
  await engine.deploy([
    scheduled({ after: AFTER, params: DATE, ...options }),
    scheduled({ cron: '0 5 * * *' }, { name: 'rates' }),
  ]);
  await engine.deploy(settle, 'bank');
  return { ...engine, ran: () => engine.calls.filter(({ flow }) => flow === 'f').map(({ params }) => params.date) };
}

test('a flow starts once, when flows of two projects and zones have succeeded for its date', async () => {
  const { at, fires, ran } = await chain();
  await at('2027-01-04T17:00Z');
  expect(await fires()).toMatchObject([
    { outcome: 'waiting', reason: 'Waiting for test/rates to succeed for 2027-01-05.' },
  ]);
  await at('2027-01-05T05:00Z');
  await at('2027-01-05T12:00Z');
  expect([outcomes(await fires()), ran()]).toEqual([['01-05T00:00 run'], ['2027-01-05']]);
});

test('a failure holds it back past its deadline, and a restart days later starts it for the right date', async () => {
  const { at, hooks, call, calls, ran, sent, settle } = await chain({
    deadline: '06:00',
    notify: { missed: ['ops@example.com'] },
  });
  hooks.behave = ({ flow }) => (flow === 'settle' ? 'fail' : undefined);
  for (const time of ['04T17:00', '05T05:00', '05T06:00']) await at(`2027-01-${time}Z`);
  expect(sent).toMatchObject([
    { subject: 'test/f missed its deadline', text: expect.stringContaining('Waiting for bank/settle to succeed') },
  ]);
  await at('2027-01-07T00:00Z');
  hooks.behave = () => undefined;
  await call(api.restartRun, { run: calls[0].run });
  await settle();
  expect(ran()).toEqual(['2027-01-05']);
});

test('with a time of its own, it waits for both the time and the flows', async () => {
  const { at, ran } = await chain({ cron: '0 4,9 * * *', params: { date: '{scheduled:dd HH}' } });
  for (const time of ['04T17:00', '05T04:00']) await at(`2027-01-${time}Z`);
  expect(ran()).toEqual([]);
  await at('2027-01-05T05:00Z');
  expect(ran()).toEqual(['05 04']);
  await at('2027-01-05T09:00Z');
  expect(ran()).toEqual(['05 04', '05 09']);
});

test('a backfill upstream, and an instance that was run by hand before its fire, start it too', async () => {
  const { at, call, ran, settle } = await chain();
  await call(api.launchRun, { project: 'bank', flow: 'settle', params: { date: '2027-01-05' } });
  await at('2027-01-05T05:00Z');
  expect(ran()).toEqual(['2027-01-05']);
  await call(api.startBackfill, { ...REF, flow: 'rates', from: '2027-01-01', to: '2027-01-02' });
  await call(api.launchRun, {
    project: 'bank',
    flow: 'settle',
    params: { date: 'x' },
    scheduledTime: '2027-01-02T02:00:00+09:00',
  });
  await settle();
  expect(ran()).toEqual(['2027-01-05', '2027-01-02']);
});

test('a paused one records the date as skipped', async () => {
  const { at, call, fires, ran } = await chain();
  await call(api.pauseSchedule, REF);
  await at('2027-01-05T05:00Z');
  expect([await fires(), ran()]).toMatchObject([[{ outcome: 'skipped', reason: 'The schedule was paused.' }], []]);
});
