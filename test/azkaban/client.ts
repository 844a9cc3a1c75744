import { expect } from 'vitest';
import { openEngine } from '../support/engine.js';
import { serveEngine } from '../support/server.js';
import { gates, zipOf } from './support.js';

export const COOKIE = 'azkaban.browser.session.id';

/** The server sends what is owed by itself, sooner or later, and a test that reads no mail has no mail server. */
const engineWithoutMail = () => openEngine({ adapt: (ports) => ({ ...ports, messenger: { mail: async () => {} } }) });

/** A server, and a session on it as its first admin. */
export async function azkabanServer(engine = engineWithoutMail()) {
  const server = await serveEngine(engine);

  async function send(path: string, { query = {}, form, ...init } = {}) {
    const body = form && new URLSearchParams(form);
    const options = { method: form || init.body ? 'POST' : 'GET', body, redirect: 'manual', ...init };
    const response = await fetch(`${server.url}${path}?${new URLSearchParams(query)}`, options);
    const text = await response.text();
    const json = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  }

  async function sessionOf(username: string, password: string) {
    const id = (await send('/', { form: { action: 'login', username, password } })).json['session.id'];
    const ajax = async (path, name, fields = {}) =>
      (await send(path, { query: { ajax: name, 'session.id': id, ...fields } })).json;
    return {
      id,
      manager: (name, fields = {}) => ajax('/manager', name, { project: 'P', ...fields }),
      executor: (name, fields) => ajax('/executor', name, fields),
      schedule: (name, fields) => ajax('/schedule', name, fields),
      post: (path, form) => send(path, { form: { 'session.id': id, ...form } }),
      upload(zip, { project = 'P', name = 'p.zip', type = 'application/zip' } = {}) {
        const body = new FormData();
        for (const field of Object.entries({ ajax: 'upload', project, 'session.id': id })) body.set(...field);
        body.set('file', new File([zip], name, { type }));
        return send('/manager', { body });
      },
    };
  }

  return { ...server, send, sessionOf, ...(await sessionOf('admin', server.token)) };
}

/** The same, with the files uploaded as project P. `execute` gives what `gates` gives, and the execid. */
export async function serverWith(files, engine = engineWithoutMail()) {
  const server = await azkabanServer(engine);
  const gated = gates();
  await server.post('/manager', { action: 'create', name: 'P', description: 'A test' });
  expect((await server.upload(zipOf({ ...files, ...gated.files }))).json).toEqual({ projectId: '1', version: '1' });
  async function execute(flow, options = {}) {
    const { execid, error } = await server.executor('executeFlow', { project: 'P', flow, ...options });
    expect(error).toBeUndefined();
    const { headers } = await server.send('/executor', { query: { execid, 'session.id': server.id } });
    return { execid, ...gated.on(server, headers.get('location').replace('runs/', '')) };
  }
  return { ...server, execute, gated };
}
