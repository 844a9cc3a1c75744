import { expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { jobsOf } from '../support/graphs.js';
import { serveEngine } from '../support/server.js';
import { outcomes, REF, rig, scheduled } from './rig.js';

const OPTIONS = {
  cron: '0 0 2 ? * *',
  catchUp: 'all',
  failureAction: 'finishPossible',
  params: { day: '{scheduled:dd}' },
  notify: { failure: ['https://hooks.example/T0/secret-path'] },
};

test('a pause keeps the options, outlives a deploy, and is not caught up', async () => {
  const { deploy, call, at, fires } = rig('2027-01-04T00:00Z');
  await deploy(scheduled(OPTIONS));
  expect(await call(api.pauseSchedule, REF)).toMatchObject({
    paused: { by: 'tester' },
    nextFire: null,
    options: OPTIONS,
  });
  await deploy(scheduled({ ...OPTIONS, cron: '0 0 3 ? * *' }));
  await at('2027-01-07T12:00Z');
  expect(await call(api.resumeSchedule, REF)).toMatchObject({ paused: null, nextFire: '2027-01-08T03:00:00.000Z' });
  await at('2027-01-08T03:00Z');
  expect(outcomes(await fires())).toEqual(['01-08T03:00 run']);
});

test('fires that were due before a pause or a change of times are recorded as missed', async () => {
  const { deploy, call, clock, fires, calls } = rig('2027-01-04T00:00Z');
  await deploy(scheduled(OPTIONS));
  await clock.jump('1d');
  await call(api.editSchedule, { ...REF, set: { cron: '0 0 3 ? * *' } });
  await clock.jump('1d');
  await call(api.pauseSchedule, REF);
  expect((await fires()).map(({ reason }) => reason)).toEqual([
    'It had not begun when the schedule got other times.',
    'It had not begun when the schedule was paused.',
  ]);
  expect(calls).toEqual([]);
});

test('an edit keeps the other options, and stands until the declaration changes', async () => {
  const { deploy, call } = rig('2027-01-04T00:00Z');
  await deploy(scheduled(OPTIONS));
  const { options } = await call(api.editSchedule, { ...REF, set: { every: '1h' }, unset: ['catchUp'] });
  expect(options).toEqual({ ...OPTIONS, cron: undefined, catchUp: undefined, every: '1h' });
  await deploy(scheduled(OPTIONS, { description: 'other code' }));
  expect((await call(api.showSchedule, REF)).options).toEqual(options);
  await deploy(scheduled({ cron: '@daily' }));
  expect((await call(api.showSchedule, REF)).options).toEqual({ cron: '@daily' });
});

test.each([
  [{ cron: '0 61 2 ? * *' }, 'cron'],
  [{ cron: '0 0 2 30 2 ?' }, 'cron'],
  [{ cron: '0 0 2 ? * * 2026' }, 'cron'],
  [{ at: '2027-01-03T23:59' }, 'at'],
  [{ end: '2027-01-03' }, 'end'],
  [{ timezone: 'Mars/Olympus' }, 'timezone'],
  [{ calendar: { name: 'weekdays' }, cron: '0 2 * * 0' }, 'calendar'],
  [{ disabled: ['z'] }, 'disabled'],
  [{ deadline: '25:00' }, 'deadline'],
  [{ params: { day: '{scheduled:DD}' } }, 'params'],
  [{ notify: { success: ['a@example.com\r\nBcc: b@example.com'] } }, 'notify.success'],
  [{ sla: [{ job: 'z', within: '1h' }] }, 'sla'],
  [{ after: [{ flow: 'f' }] }, 'after'],
  [{ overlap: 'sometimes' }, 'set.overlap'],
])('%j is refused, and the old schedule stays', async (set, field) => {
  const { deploy, call } = rig('2027-01-04T00:00Z');
  await deploy(scheduled(OPTIONS));
  const before = await call(api.showSchedule, REF);
  await expect(call(api.editSchedule, { ...REF, set })).rejects.toMatchObject({
    kind: 'invalid',
    details: { problems: [{ field }] },
  });
  expect(await call(api.showSchedule, REF)).toEqual(before);
});

test('schedules go with their declaration, their flow and their project', async () => {
  const { deploy, call } = rig('2027-01-04T00:00Z');
  const names = async () => (await call(api.listSchedules, {})).items.map(({ flow, name }) => `${flow} ${name}`);
  const plain = (name) => ({ name, jobs: jobsOf(['a']) });
  await deploy([scheduled(OPTIONS), plain('g')]);
  for (const flow of ['f', 'g']) await call(api.saveSchedule, { ...REF, flow, name: 'own', every: '1h' });
  await expect(call(api.deleteSchedule, REF)).rejects.toThrow(/declared in the project's code/);
  await expect(deploy(scheduled({ at: '2020-01-01' }))).rejects.toThrow(/would never fire/);
  expect(await names()).toEqual(['f own', 'f s', 'g own']);
  await deploy(plain('f'));
  expect(await names()).toEqual(['f own']);
  await call(api.deleteProject, { project: 'test' });
  expect(await names()).toEqual([]);
});

test('a one-time schedule that has fired does not stand in the way of a deploy', async () => {
  const { deploy, at, fires } = rig('2027-01-04T00:00Z');
  await deploy(scheduled({ at: '2027-01-05' }));
  await at('2027-01-06');
  await deploy(scheduled({ at: '2027-01-05' }, { description: 'other code' }));
  await at('2027-01-07');
  expect(outcomes(await fires())).toEqual(['01-05T00:00 run']);
});

test('the sweep finishes a deploy that died, and sets an alarm that could not be set', async () => {
  const set = new Map();
  let down = true;
  const alarms = {
    set: async (alarm) => void (down ? await Promise.reject(new Error('throttled')) : set.set(alarm.id, alarm)),
    remove: async (id) => void set.delete(id),
  };
  const reported = [];
  const { deploy, at, hooks, call } = rig('2027-01-04T00:00Z', {
    ports: { alarms },
    report: (error) => reported.push(error.message),
  });
  hooks.beforeWrite = (writes) =>
    writes.some(({ data }) => data?.kind === 'schedule') ? Promise.reject(new Error('died')) : undefined;
  await expect(deploy(scheduled(OPTIONS))).rejects.toThrow('died');
  hooks.beforeWrite = () => {};
  await at('2027-01-04T00:01Z');
  down = false;
  await at('2027-01-04T00:02Z');
  expect([reported, ...set.values()]).toMatchObject([
    ['throttled'],
    { expression: 'cron(0 2 ? * * *)', schedule: REF },
  ]);
  await call(api.pauseSchedule, REF);
  expect(set.size).toBe(0);
});

test('over HTTP: the cron preview, and webhooks hidden from viewers and the audit record', async () => {
  const engine = rig('2027-01-04T00:00Z');
  await engine.deploy({ name: 'f', jobs: jobsOf(['a']) });
  const { api: http, tokenFor } = await serveEngine(engine);
  const cron = (query) => http('GET', `/cron?${query}`);
  expect(
    (await cron('expression=0+0+2+%3F+*+*&timezone=Asia/Seoul&after=2027-01-04T17:00:00Z&count=2')).json.next,
  ).toEqual(['2027-01-05T17:00:00.000Z', '2027-01-06T17:00:00.000Z']);
  expect((await cron('expression=@daily&after=2027-02-01T08:00:00+09:00&count=1')).json.next).toEqual([
    '2027-02-01T00:00:00.000Z',
  ]);
  expect((await cron('expression=@daily&timezone=&after=&count=')).json.next[0]).toBe('2027-01-05T00:00:00.000Z');
  for (const query of [
    'expression=nonsense',
    'expression=@daily&timezone=Nowhere',
    'expression=@daily&after=soon',
    'expression=@daily&count=0',
  ])
    expect((await cron(query)).status, query).toBe(400);

  const saved = await http('PUT', '/projects/test/schedule', { body: { flow: 'f', name: 's', ...OPTIONS } });
  expect(saved.json.options).toEqual(OPTIONS);
  const token = await tokenFor('viewer');
  for (const { text } of [await http('GET', '/schedules', { token }), await http('GET', '/audit')])
    expect([text.includes('https://hooks.example/***'), text.includes('secret-path')]).toEqual([true, false]);
  expect((await http('POST', '/projects/test/schedule/pause', { token, body: { flow: 'f', name: 's' } })).status).toBe(
    403,
  );
});
