import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import * as api from '../../lib/api/operations/index.js';
import { createRun, draftRun } from '../../lib/control/launch.js';
import { flow } from '../../lib/sdk/index.js';
import { engineWith } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { jobsOf } from '../support/graphs.js';
import { serveEngine } from '../support/server.js';
import { tested } from '../support/tested.js';
import { RACED_FLOW, raceLaunchesAndRestarts } from './races.js';
import { refusal, scripted } from './scripted.js';

const night = { params: { date: '2027-01-04' } };

test('fifty launches of one instance at once give one run, and so do fifty restarts', async () => {
  const ledger = join(folderWith(), 'ledger');
  const runs = await raceLaunchesAndRestarts(await engineWith(RACED_FLOW), ledger);
  expect(readFileSync(ledger, 'utf8')).toBe(runs);
});

test.each([z.date(), z.iso.datetime({ offset: true })])(
  'instants that differ by milliseconds are two instances; one instant with two offsets is one',
  async (at) => {
    const subject = flow('f', { params: z.object({ at }), identity: ['at'] });
    subject.job('a', { run: () => 1 });
    const bench = tested(subject);
    const one = await bench.run({ params: { at: '2027-01-04T15:54:07.100Z' } });
    const two = await bench.run({ params: { at: '2027-01-04T15:54:07.900Z' } });
    expect(two.instance).toEqual({ key: expect.stringMatching(/^[0-9a-f]{32}$/), run: 1 });
    expect(two.instance.key).not.toBe(one.instance.key);
    const again = bench.run({ params: { at: '2027-01-05T00:54:07.1+09:00' } });
    await expect(again).rejects.toMatchObject(refusal('AlreadyComplete', one));
  },
);

test('a launch whose write was made but answered as refused is not undone', async () => {
  const engine = await scripted(jobsOf(['a>b']), { identity: ['date'] });
  await engine.first({ b: 'fails' }, night);
  const { store } = engine.services;
  const unsure = Object.create(store, { write: { value: (writes) => store.write(writes).then(() => false) } });
  const services = { ...engine.services, store: unsure };
  const run = await createRun(services, await draftRun(services, { project: 'test', flow: 'f', by: 'me', ...night }));
  expect((await engine.show(run.id)).jobs.a.status).toBe('SUCCEEDED');
});

test('the loser of two launches is refused, although the winner has failed by the time it writes', async () => {
  const engine = await scripted(jobsOf(['a']), { identity: ['date'] });
  const { store } = engine.services;
  let winner;
  const write = async (writes) => {
    winner ??= await engine.first({ a: 'fails' }, night);
    return store.write(writes);
  };
  const services = { ...engine.services, store: Object.create(store, { write: { value: write } }) };
  const draft = await draftRun(services, { project: 'test', flow: 'f', by: 'me', ...night });
  expect(await createRun(services, draft).catch((error) => error)).toMatchObject(refusal('AlreadyLaunched', winner));
});

test('a restart may change any parameter but those that identify the instance', async () => {
  const engine = await scripted(jobsOf(['a']), { identity: ['date'] });
  const one = await engine.first({ a: 'fails' }, { params: { date: '2027-01-04', file: 'bad.csv' } });
  await expect(engine.again(one, { params: { date: '2027-01-05' } })).rejects.toThrow('"date" identifies the instance');
  const two = await engine.again(one, { params: { date: '2027-01-04', file: 'good.csv' } }, { a: 'fails' });
  expect([two.params.file, two.scheduledTime]).toEqual(['good.csv', one.scheduledTime]);

  await engine.deploy(jobsOf(['a']), { identity: ['date', 'file'] });
  expect((await engine.again(one, {}, { a: 'fails' })).instance).toEqual({ key: one.instance.key, run: 3 });
  const moved = await engine.first({}, { params: two.params });
  await expect(engine.again(one)).rejects.toMatchObject(refusal('InstanceMoved', moved));
});

test('a restart drops a parameter, or a disabled job, that the newest code no longer has', async () => {
  const source = (params: string, jobs: string) =>
    `export const f = flow('f', { params: z.object({ ${params} }) }); ${jobs}`;
  const engine = await engineWith(
    source('old: z.string()', "f.job('off', { run() {} }); f.job('a', { run() { throw new Error('no'); } });"),
  );
  const { id: run } = await engine.run('f', { params: { old: 'x' }, disabled: ['off'] });
  await engine.register(source('fee: z.number().default(2)', "f.job('a', { run: (ctx) => ctx.params });"));
  expect((await engine.ended((await engine.call(api.restartRun, { run })).id)).jobs.a.output).toEqual({ fee: 2 });
});

test('a flow that is not restartable has one run for each instance', async () => {
  const engine = await scripted(jobsOf(['a']), { identity: ['date'], restartable: false });
  const one = await engine.first({ a: 'fails' }, night);
  await expect(engine.again(one)).rejects.toMatchObject(refusal('NotRestartable', one));
  await expect(engine.first({}, night)).rejects.toMatchObject(refusal('NotRestartable', one));
});

test('abandoning closes an instance for good, and of an abandon and a restart at once only one holds', async () => {
  const engine = await scripted(jobsOf(['a']), { identity: ['date'] });
  const one = await engine.first({ a: 'fails' }, night);
  const [abandoned, restarted] = await Promise.allSettled([
    engine.call(api.abandonRun, { run: one.id, reason: 'settled by hand' }),
    engine.again(one),
  ]);
  expect([abandoned.value.abandoned, restarted.reason]).toMatchObject([
    { by: 'tester', reason: 'settled by hand' },
    refusal('Abandoned', one),
  ]);
  await expect(engine.first({}, night)).rejects.toMatchObject(refusal('Abandoned', one));
  await expect(engine.again(one, { from: ['a'] })).rejects.toMatchObject(refusal('Abandoned', one));
  const done = await engine.first({}, { params: { date: '2027-01-05' } });
  await expect(engine.call(api.abandonRun, { run: done.id })).rejects.toMatchObject(refusal('AlreadyComplete', done));
});

test("over HTTP, an instance's runs, a job's executions and who did what can all be read", async () => {
  const engine = await scripted(jobsOf(['a>b>c']));
  const { api: http } = await serveEngine(engine);
  const one = await engine.first({ b: 'fails' }, { params: { file: 'first' } });
  const post = (path: string, body = {}) => http('POST', `/runs/${path}`, { body });
  expect((await post(`${one.id}/restart/preview`)).json.jobs.map(({ action }) => action)).toEqual([
    'keep',
    'resume',
    'run',
  ]);
  const two = await engine.ended((await post(`${one.id}/restart`, { params: { file: 'second' } })).json.id);

  const page = (await http('GET', `/runs/${one.id}/instance?limit=1`)).json;
  const rest = (await http('GET', `/runs/${one.id}/instance?cursor=${page.cursor}`)).json;
  expect([page, rest]).toMatchObject([{ items: [{ id: two.id }] }, { items: [{ id: one.id }], cursor: null }]);
  expect((await http('GET', `/runs/${one.id}/job/executions?job=b`)).json.items).toMatchObject([
    { run: two.id, instanceRun: 2, status: 'FAILED', params: { file: 'second' }, state: { tries: 2 } },
    { run: one.id, instanceRun: 1, status: 'FAILED', params: { file: 'first' }, state: { tries: 1 } },
  ]);
  expect((await http('GET', `/runs/${one.id}/job/executions?job=bb`)).status).toBe(404);

  expect((await post(`${one.id}/job/succeed`, { job: 'b' })).json).toMatchObject({ status: 409, code: 'NotLatestRun' });
  expect((await post(`${two.id}/job/succeed`, { job: 'a' })).json).toMatchObject({ status: 409, code: 'JobSucceeded' });
  expect((await post(`${two.id}/job/succeed`, { job: 'b', reason: 'by hand' })).json).toMatchObject({
    status: 'SUCCEEDED',
    markedSucceeded: { by: 'admin', reason: 'by hand' },
    pastAttempts: [{ status: 'FAILED', error: { message: 'b broke' } }],
  });
  await post(`${two.id}/abandon`);
  const { items } = await engine.call(api.listAudit, { run: two.id });
  expect(items.filter(({ by }) => by === 'admin').map(({ action }) => action)).toEqual(
    expect.arrayContaining(['runs.abandon', 'runs.job.succeed', 'runs.restart']),
  );
});
