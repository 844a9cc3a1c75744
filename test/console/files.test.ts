import { expect, test } from 'vitest';
import { serveEngine } from '../support/server.js';

test('every page is the one shell, under a policy that allows only its own files', async () => {
  const { url } = await serveEngine();
  const home = await fetch(url);
  const shell = await home.text();
  expect(home.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  for (const path of ['/projects', '/runs/any/subtasks?job=a', '/schedules'])
    expect(await (await fetch(url + path)).text()).toBe(shell);

  const files = [...shell.matchAll(/(?:href|src)="([^"]+)"/g)].map(([, path]) => path);
  expect(files).toHaveLength(3);
  for (const file of files) {
    const [zipped, plain] = await Promise.all(
      ['gzip', 'identity'].map((coding) => fetch(url + file, { headers: { 'accept-encoding': coding } })),
    );
    expect([zipped.headers.get('content-encoding'), plain.headers.get('content-encoding')]).toEqual(['gzip', null]);
    expect(zipped.headers.get('cache-control')).toContain('immutable');
    expect(await zipped.text()).toBe(await plain.text());
  }
});

test("it serves no other file, and leaves Azkaban's paths alone", async () => {
  const { url } = await serveEngine();
  for (const path of ['/assets/absent.js', '/assets/..%2Fmillrace.js'])
    expect((await fetch(url + path)).status).toBe(404);
  for (const [method, path] of [
    ['POST', '/'],
    ['GET', '/manager'],
    ['GET', '/executor'],
    ['GET', '/schedule'],
  ])
    expect(await (await fetch(url + path, { method })).text()).not.toContain('id="root"');
});
