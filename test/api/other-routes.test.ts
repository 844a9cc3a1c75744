import { expect, test } from 'vitest';
import { SERVLETS } from '../../lib/api/azkaban/routes.js';
import { createApp } from '../../lib/api/http/app.js';
import { ROLES } from '../../lib/model/access.js';
import { azkabanServer } from '../azkaban/client.js';
import { engineWith } from '../support/engine.js';

test("each of Azkaban's calls refuses a stranger and a lesser role, and admits its own role", async () => {
  const { send, sessionOf, tokenFor } = await azkabanServer();
  const sessions = await Promise.all(
    ROLES.map(async (role) => (await sessionOf(`${role}-token`, await tokenFor(role))).id),
  );
  for (const [path, endpoints] of Object.entries(SERVLETS).filter(([path]) => path !== '/')) {
    for (const [ajax, { role }] of Object.entries(endpoints).filter(([name]) => name !== '')) {
      const ask = (session) => send(path, { query: { ajax, ...(session && { 'session.id': session }) } });
      expect((await ask(undefined)).json, ajax).toEqual({ error: 'session' });
      for (const [rank, session] of sessions.entries()) {
        const { text, headers } = await ask(session);
        const answer = text + decodeURIComponent(headers.get('set-cookie') ?? '');
        expect(answer, ajax).not.toContain('"session"');
        expect(answer.includes(`${role} role`), `${ajax} as ${ROLES[rank]}`).toBe(rank < ROLES.indexOf(role));
      }
    }
  }
});

test('no route that the application has gives data to a stranger', async () => {
  const { services, run } = await engineWith("export const f = flow('payroll'); f.job('a', { run() {} });");
  const { id } = await run('payroll');
  const app = createApp({ services, adminToken: () => 'token', addressOf: () => '' });
  const asStranger = new Set();
  const asAdmin = new Set();
  for (const { method, path } of app.routes.filter(({ method }) => method !== 'ALL')) {
    const target = path.replace(/:run\b/, id).replace(/:\w+|\*/g, 'test');
    const tells = async (headers) =>
      (await (await app.request(target, { method, headers })).text()).includes('payroll');
    if (await tells({})) asStranger.add(path);
    if (method === 'GET' && (await tells({ authorization: 'Bearer token' }))) asAdmin.add(path);
  }
  expect([...asStranger]).toEqual([]);
  expect(asAdmin).toContain('/api/v1/runs/:run');
});
