import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { azkabanServer } from '../azkaban/client.js';
import { zipOf } from '../azkaban/support.js';

const part = (name: string, more = '') => `--between\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n`;

test("Azkaban's upload is refused after its first MiB unless an admin's session came first", async () => {
  const server = await azkabanServer();
  const operator = await server.sessionOf('ci', await server.tokenFor('operator', 'ci'));
  // The body never ends, so an answer shows that the server has not waited for it.
  async function begin(session: string, headers = {}) {
    const sent = request(`${server.url}/manager`, {
      method: 'POST',
      headers: { 'content-type': 'multipart/form-data; boundary=between', ...headers },
    }).on('error', () => {});
    sent.write(`${part('session.id')}${session}\r\n${part('file', '; filename="p.zip"')}${'x'.repeat(1_200_000)}`);
    const answer = await json((await once(sent, 'response'))[0]);
    sent.destroy();
    return answer.error;
  }
  expect(await begin('wrong')).toMatch(/^Login error.*before the file/);
  expect(await begin('wrong', { 'content-length': 90_000_000 })).toMatch(/^Login error/);
  expect(await begin(operator.id)).toContain('admin');

  await server.post('/manager', { action: 'create', name: 'P', description: 'A test' });
  const zip = zipOf({ 'a.job': 'type=noop', 'large.bin': randomBytes(1_500_000).toString('base64') });
  expect(zip.length).toBeGreaterThan(1_200_000);
  expect((await server.upload(zip)).json).toEqual({ projectId: '1', version: '1' });
});
