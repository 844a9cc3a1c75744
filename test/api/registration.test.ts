import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { deleteProject, killRun, listAudit, listVersions, showProject } from '../../lib/api/operations/index.js';
import { awaitRegistration, submitRegistration } from '../../lib/deploy/registrations.js';
import { sha256 } from '../../lib/model/ids.js';
import { systemClock } from '../../lib/ports/clock.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { engineWith, openEngine } from '../support/engine.js';
import { serveEngine } from '../support/server.js';

const zip = zipSync({ 'a.txt': new Uint8Array(1) });
const flowNamed = (name, after = []) => ({ name, jobs: [{ name: 'a', kind: 'job', after }] });
const flowsOf = (count) => Array.from({ length: count }, (_, index) => flowNamed(`flow-${index}`));

/** An engine on which, as on AWS, each new machine takes a second. */
function slowEngine(options = {}) {
  const time = { ahead: 0 };
  const clock = { ...systemClock, now: () => Date.now() + time.ahead };
  const engine = openEngine({ clock, ...options });
  const { machines, services } = engine;
  const publish = machines.publish.bind(machines);
  const made = [];
  const faults = { left: 0 };
  machines.publish = async (project, flow, definition) => {
    if (faults.left-- > 0) throw new Error('Rate exceeded');
    time.ahead += 1000;
    made.push(flow);
    return publish(project, flow, definition);
  };
  const submit = (flows) =>
    submitRegistration(services, { name: 'p', manifest: { flows }, bundle: { digest: sha256(zip), zip }, by: 'ci' });
  const wait = ({ id }, ms = 15_000) => awaitRegistration(services, 'p', id, ms);
  const current = () => engine.call(showProject, { project: 'p' });
  return { ...engine, clock, time, made, throttles: faults, submit, wait, current };
}

test('200 flows register in rounds that each fit a request, and the old version stays until the last', async () => {
  const { clock, made, submit, wait, current } = slowEngine();
  await wait(await submit([flowNamed('old')]));
  let registration = await submit(flowsOf(200));
  while (!registration.ended) {
    expect((await current()).flows).toEqual(['old']);
    expect((await submit(flowsOf(200))).id).toBe(registration.id);
    const before = clock.now();
    registration = await wait(registration);
    expect(clock.now() - before).toBeLessThan(29_000);
  }
  expect(await current()).toMatchObject({ version: 2, flows: flowsOf(200).map(({ name }) => name) });
  expect(made).toHaveLength(201);
});

test('the sweep finishes a registration that nobody waits for, through throttles, and later forgets it', async () => {
  const { services, time, throttles, submit, wait, current } = slowEngine({ report: () => {} });
  const registration = await submit(flowsOf(30));
  throttles.left = 6;
  while (!(await wait(registration, 0)).ended) {
    time.ahead += 60_000;
    await sweep(services);
  }
  expect((await current()).flows).toHaveLength(30);
  time.ahead += 25 * 3_600_000;
  await sweep(services);
  await expect(wait(registration, 0)).rejects.toThrow('no such registration');
});

test('a fault that lasts fails the registration with its cause, and changes nothing', async () => {
  const { services, time, throttles, submit, wait, current } = slowEngine({ report: () => {} });
  await wait(await submit([flowNamed('old')]));
  const registration = await submit(flowsOf(2));
  throttles.left = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 10; round++, time.ahead += 60_000) await sweep(services);
  expect((await wait(registration, 0)).ended.message).toContain('Rate exceeded');
  expect((await current()).version).toBe(1);
});

test('a slow registration never undoes a later deploy or a deletion', async () => {
  const { call, submit, wait, current } = slowEngine();
  await wait(await submit([flowNamed('old')]));
  const overtaken = await wait(await submit(flowsOf(20)));
  expect((await wait(await submit([flowNamed('old')]))).ended).toEqual({ version: 1 });
  expect((await wait(overtaken)).ended.code).toBe('Superseded');
  expect((await current()).flows).toEqual(['old']);

  const orphaned = await wait(await submit(flowsOf(20)));
  await call(deleteProject, { project: 'p' });
  expect((await wait(orphaned)).ended.code).toBe('Superseded');
  await expect(current()).rejects.toThrow('There is no project "p"');
});

test('nothing in an upload is trusted, every problem is listed, and the old version stays', async () => {
  const { api } = await serveEngine();
  const upload = async (content) => {
    const { json } = await api('POST', '/uploads', { body: { bytes: content.length } });
    expect((await api('PUT', `/uploads/${json.upload}`, { body: content })).status).toBe(204);
    return json.upload;
  };
  const deploy = async (manifest, bundle = zip, changes = {}) => {
    const text = typeof manifest === 'string' ? manifest : JSON.stringify({ flows: manifest });
    const uploads = { manifest: await upload(Buffer.from(text)), bundle: await upload(bundle) };
    const body = { ...uploads, digest: sha256(bundle), wait: 15_000, ...changes };
    return api('POST', '/projects/p/registrations', { body });
  };
  const good = [flowNamed('f')];
  expect((await deploy(good)).json).toMatchObject({ status: 'SUCCEEDED', version: 1 });
  expect((await deploy(good, zip, { bundle: undefined })).json.version).toBe(1);

  const listed = await deploy([flowNamed('f', ['b']), null, { name: 'g', jobs: 3 }], Buffer.from('no zip'));
  expect([listed.status, listed.json.problems.length]).toEqual([400, 4]);
  for (const [answer, cause] of [
    [await deploy('{"flows": '), 'not valid JSON'],
    [await deploy('[]'), 'list of "flows"'],
    [await deploy(good, zipSync({ '../a.txt': new Uint8Array(1) })), 'outside'],
    [await deploy(good, zip, { digest: '0'.repeat(64) }), 'does not have the SHA-256'],
    [await deploy(good, zip, { digest: '0'.repeat(64), bundle: undefined }), 'no bundle'],
    [await deploy(good, zip, { digest: '../other' }), 'digest'],
    [await deploy(good, zip, { manifest: '../other' }), 'no such upload'],
    [await deploy(flowsOf(1000).map((flow) => ({ ...flow, name: flow.name.padEnd(255, 'x') }))), 'names'],
    [await api('POST', '/uploads', { body: { bytes: 2 ** 30 } }), 'the limit is 100 MiB'],
  ]) {
    expect(answer.json.detail).toContain(cause);
    expect([400, 404, 413]).toContain(answer.status);
  }
  expect((await api('GET', '/projects/p')).json).toMatchObject({ version: 1, flows: ['f'] });
});

test('an upload takes only what was announced, and only from an admin', async () => {
  const { api, tokenFor } = await serveEngine();
  const path = `/uploads/${(await api('POST', '/uploads', { body: { bytes: 3 } })).json.upload}`;
  const put = async (body, token = undefined) => (await api('PUT', path, { body, token })).status;
  const operator = await tokenFor('operator');
  expect([await put('abc', null), await put('abc', operator), await put('ab'), await put('abcd')]).toEqual([
    401, 403, 400, 413,
  ]);
});

test('a project is deleted only when idle, and deploying it again does not reopen what was complete', async () => {
  const source = `
    export const once = flow('once', { identity: ['date'] }); once.job('a', { run: () => 1 });
    export const slow = flow('slow'); slow.command('a', { command: ['sleep', '600'] });`;
  const { call, run, start, show, ended, register } = await engineWith(source);
  const project = 'test';
  const done = await run('once', { params: { date: 'monday' } });
  const live = await start('slow');
  await expect(call(deleteProject, { project })).rejects.toMatchObject({ code: 'ProjectBusy' });
  await call(killRun, { run: live });
  await ended(live);
  await call(deleteProject, { project });
  await expect(start('slow')).rejects.toThrow('There is no project "test"');
  expect((await show(done.id)).status).toBe('SUCCEEDED');

  await register(source);
  await expect(start('once', { params: { date: 'monday' } })).rejects.toMatchObject({ code: 'AlreadyComplete' });
  expect((await call(listVersions, { project })).items.map(({ version }) => version)).toEqual([2, 1]);

  const actions = [];
  for (let cursor; cursor !== null; ) {
    const page = await call(listAudit, { project, limit: 2, cursor });
    actions.push(...page.items.map(({ by, action }) => `${by} ${action}`));
    cursor = page.cursor;
  }
  const expected = ['projects.deploy', 'projects.delete', 'runs.kill', 'runs.launch', 'runs.launch', 'projects.deploy'];
  expect(actions).toEqual(expected.map((action) => `tester ${action}`));
  expect((await call(listAudit, { run: live })).items.map(({ action }) => action)).toEqual([
    'runs.kill',
    'runs.launch',
  ]);
});
