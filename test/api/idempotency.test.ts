import { expect, test } from 'vitest';
import { API_LIMITS } from '../../lib/api/limits.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { engineWith, openEngine } from '../support/engine.js';
import { serveEngine } from '../support/server.js';

const FLOWS = `
  export const charge = flow('charge'); charge.job('a', { run: () => 1 });
  export const daily = flow('daily', { identity: ['date'] }); daily.job('a', { run: () => { throw new Error('no'); } });`;

const withKey = (key, body) => ({ body, headers: { 'idempotency-key': key } });
const charge = { project: 'test', flow: 'charge', params: { a: '1', b: '2' } };
const daily = { project: 'test', flow: 'daily', params: { date: 'monday' } };

test.each([charge, daily, { ...charge, overlap: 'replace' }, { ...charge, overlap: 'skip' }])(
  'copies of launch %#, at once and after its end, make one run',
  async (body) => {
    const { api, ended } = await serveEngine(await engineWith(FLOWS));
    const answers = await Promise.all(Array.from({ length: 20 }, () => api('POST', '/runs', withKey('k', body))));
    const { id } = answers[0].json;
    expect(answers.map(({ status, json }) => [status, json.id])).toEqual(answers.map(() => [200, id]));
    const { status } = await ended(id);
    const reordered = Object.fromEntries(Object.entries(body).reverse());
    expect((await api('POST', '/runs', withKey('k', reordered))).json).toMatchObject({ id, status });
    expect((await api('GET', '/runs')).json.items).toHaveLength(1);
  },
);

test('a crash just after the run is stored loses the answer, and the retry finds that run', async () => {
  let crash = false;
  const adapt = (ports) => {
    const store = Object.create(ports.store);
    store.write = async (writes, options) => {
      const held = await ports.store.write(writes, options);
      if (crash) throw new Error('died');
      return held;
    };
    return { ...ports, store };
  };
  const first = await serveEngine(openEngine({ adapt, report: () => {} }));
  await first.register(FLOWS);
  crash = true;
  const lost = await first.api('POST', '/runs', withKey('k', charge));
  expect([lost.status, lost.text.includes('died')]).toEqual([500, false]);
  await first.close();

  const { api, ended, services } = await serveEngine(openEngine({ data: first.data }));
  const { id } = (await api('POST', '/runs', withKey('k', charge))).json;
  await sweep(services);
  expect((await ended(id)).jobs.a).toMatchObject({ status: 'SUCCEEDED', attempts: 1 });
  expect((await api('GET', '/runs')).json.items).toHaveLength(1);
});

test('a key is refused for another request, and is not spent by a refusal', async () => {
  const { api } = await serveEngine(await engineWith(FLOWS));
  expect((await api('POST', '/runs', withKey('k', { ...charge, flow: 'chrage' }))).status).toBe(404);
  expect((await api('POST', '/runs', withKey('k', charge))).status).toBe(200);
  expect((await api('POST', '/runs', withKey('k', daily))).json.code).toBe('IdempotencyKeyReused');
  expect((await api('POST', '/runs', withKey('k'.repeat(256), charge))).status).toBe(400);
});

test('a restart sent again does not restart again, although it has failed meanwhile', async () => {
  const { api, run, ended } = await serveEngine(await engineWith(FLOWS));
  const failed = await run('daily', { params: daily.params });
  const restart = async () => (await api('POST', `/runs/${failed.id}/restart`, withKey('k', {}))).json;
  const { id } = await ended((await restart()).id);
  expect(await restart()).toMatchObject({ id, status: 'FAILED', instance: { run: 2 } });
  const { items } = (await api('GET', `/audit?run=${id}`)).json;
  expect(items.filter(({ action }) => action === 'runs.restart')).toHaveLength(1);
});

test('other requests get their first answer again, unless it held a secret', async () => {
  const { api } = await serveEngine();
  const create = () => api('POST', '/tokens', withKey('create', { name: 'ci' }));
  const { token } = (await create()).json;
  const again = await create();
  expect([again.json.code, again.text.includes(token)]).toEqual(['AlreadyDone', false]);
  const revoke = () => api('DELETE', '/tokens/ci', withKey('revoke', undefined));
  const { json } = await revoke();
  expect(await revoke()).toMatchObject({ status: 200, json });
});

test('a batch answers for each launch in order, and sent again launches nothing more', async () => {
  const { api } = await serveEngine(await engineWith(FLOWS));
  const body = { runs: [charge, { ...charge, flow: 'chrage' }, charge] };
  const send = async () => (await api('POST', '/runs/batch', withKey('k', body))).json;
  const [first, second] = await Promise.all([send(), send()]);
  expect(first).toMatchObject({ launched: 2, items: [{ error: null }, { run: null, error: { status: 404 } }, {}] });
  expect(first.items[1].error.detail).toContain('Did you mean "charge"?');
  expect(second.items.map(({ run }) => run?.id)).toEqual(first.items.map(({ run }) => run?.id));

  const tooMany = { runs: Array(API_LIMITS.runsPerBatch + 1).fill(charge) };
  expect((await api('POST', '/runs/batch', { body: tooMany })).status).toBe(400);
  expect((await api('GET', '/runs')).json.items).toHaveLength(2);
});
