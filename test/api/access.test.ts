import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OPERATIONS } from '../../lib/api/http/routes.js';
import { API_LIMITS } from '../../lib/api/limits.js';
import { ROLES } from '../../lib/model/access.js';
import { systemClock } from '../../lib/ports/clock.js';
import { openEngine } from '../support/engine.js';
import { serveEngine } from '../support/server.js';

function serveWithClock() {
  const time = { ahead: 0 };
  const clock = { ...systemClock, now: () => Date.now() + time.ahead };
  return serveEngine(openEngine({ clock })).then((server) => ({ ...server, time }));
}

test('every route refuses no token, a wrong token and a lesser role, and admits its own role', async () => {
  const { api, tokenFor } = await serveEngine();
  const tokens = await Promise.all(ROLES.map((role) => tokenFor(role)));
  for (const [name, { method, path, role }] of Object.entries(OPERATIONS)) {
    const ask = async (token) => (await api(method.toUpperCase(), path.replace(/\{\w+\}/g, 'x'), { token })).status;
    expect([await ask(null), await ask('wrong')], name).toEqual([401, 401]);
    for (const [rank, token] of tokens.entries()) {
      expect(rank < ROLES.indexOf(role) ? [403] : [200, 400, 404], `${name} as ${ROLES[rank]}`).toContain(
        await ask(token),
      );
    }
  }
});

test('a viewer can change nothing, and only an admin can touch tokens', () => {
  const all = Object.entries(OPERATIONS);
  // A preview is a POST only because its input is too rich for a query.
  const changing = all.filter(([, { method, audit }]) => method !== 'get' && audit !== false);
  expect(changing.filter(([, { role }]) => role === 'viewer').map(([name]) => name)).toEqual([]);
  expect(all.filter(([, { path, role }]) => path.startsWith('/tokens') && role !== 'admin')).toEqual([]);
});

test('a token is shown once, stored hashed, and stops working when revoked or expired', async () => {
  const { api, data, time } = await serveWithClock();
  const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
  const { json: ci } = await api('POST', '/tokens', { body: { name: 'ci', role: 'operator' } });
  const { json: brief } = await api('POST', '/tokens', { body: { name: 'brief', expiresAt } });
  expect((await api('GET', '/whoami', ci)).json).toEqual({ name: 'ci', role: 'operator' });
  expect((await api('GET', '/whoami', brief)).json).toEqual({ name: 'brief', role: 'viewer' });
  expect((await api('POST', '/tokens', { body: { name: 'ci' } })).json.code).toBe('NameTaken');

  const files = readdirSync(data).filter((file) => file.includes('.db'));
  const everything = [
    (await api('GET', '/tokens')).text,
    (await api('GET', '/audit')).text,
    ...files.map((file) => readFileSync(join(data, file), 'latin1')),
  ].join();
  expect(everything).toContain('brief');
  expect(everything).not.toContain(ci.token);

  await api('DELETE', '/tokens/ci');
  time.ahead = 3_600_000;
  for (const { token } of [ci, brief]) {
    const { status, text } = await api('GET', '/whoami', { token });
    expect(status).toBe(401);
    expect(text).not.toContain(token);
  }
});

test('guessing is stopped, even a right guess, while those already signed in carry on', async () => {
  const { api, tokenFor, time } = await serveWithClock();
  const [used, unused] = [await tokenFor('viewer', 'used'), await tokenFor('viewer', 'unused')];
  const ask = async (token) => (await api('GET', '/whoami', { token })).status;
  await ask(used);
  const answers = await Promise.all(Array.from({ length: 30 }, (_, guess) => ask(`guess-${guess}`)));
  expect(answers.filter((status) => status === 401)).toHaveLength(API_LIMITS.failedSignIns);
  expect([await ask(unused), await ask(used)]).toEqual([429, 200]);
  time.ahead = API_LIMITS.failedSignInWindowMs;
  expect(await ask(unused)).toBe(200);
});

test('the local server refuses foreign Host and Origin values, and sets safety headers', async () => {
  const { url } = await serveEngine();
  const ask = (headers) =>
    new Promise((resolve) => request(`${url}/health`, { headers }, (answer) => resolve(answer.resume())).end());
  for (const headers of [
    { host: 'bank.example' },
    { host: 'localhost.example' },
    { origin: 'http://bank.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
  ])
    expect((await ask(headers)).statusCode, JSON.stringify(headers)).toBe(403);
  expect((await ask({ host: 'localhost:9000', origin: 'http://localhost:9000' })).statusCode).toBe(200);
  expect((await ask({ origin: url })).headers).toMatchObject({
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-store',
    'content-security-policy': expect.stringContaining("frame-ancestors 'none'"),
  });
});
