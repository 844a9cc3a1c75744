import { unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { createUpload, deployAzkabanZip, listAudit, revokeToken } from '../../lib/api/operations/index.js';
import { uploadBlob } from '../../lib/deploy/uploads.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { openEngine } from '../support/engine.js';
import { azkabanServer, COOKIE, serverWith } from './client.js';
import { jobFilesOf, zipOf } from './support.js';

const ECHO = { 'a.job': 'type=command\ncommand=echo ${word}\nword=one' };

describe('sessions', () => {
  test('login takes a token as the password', async () => {
    const { send, token } = await azkabanServer();
    const login = (form, query = {}) => send('/', { query, form: { action: 'login', username: 'admin', ...form } });
    const { json, headers } = await login({ password: token });
    expect(headers.get('set-cookie')).toBe(`${COOKIE}=${json['session.id']}; Path=/; HttpOnly; SameSite=Strict`);
    for (const wrong of [
      login({ password: 'guess' }),
      login({ password: token, username: 'other' }),
      login({}, { password: token }),
    ])
      expect((await wrong).json).toEqual({ error: expect.stringMatching(/^Incorrect Login\./) });
    const direct = await send('/index', { form: { ajax: 'fetchallprojects', username: 'admin', password: token } });
    expect(direct.json).toEqual({ projects: [] });
  });

  test('with none, each kind of request gets the words that clients look for', async () => {
    const { send, post } = await azkabanServer();
    const stale = { 'session.id': 'stale' };
    const answers = await Promise.all([
      send('/manager', { query: { ajax: 'fetchprojectflows', ...stale } }),
      send('/manager', { body: new FormData() }),
      send('/manager', { form: stale, headers: { 'x-requested-with': 'XMLHttpRequest' } }),
      send('/manager', { form: stale }),
      post('/manager', {}),
    ]);
    expect(answers.map(({ status }) => status)).toEqual(Array(5).fill(200));
    const [get, multipart, xhr, page, valid] = answers;
    expect(get.text).toContain('"error" : "session"');
    expect([multipart.text, xhr.json.status, valid.text]).toEqual([
      'Login error. Need username and password',
      'error',
      '',
    ]);
    expect(page.text).toContain('<!-- /.login -->');
    expect(page.text.split('\n')).toContain(
      '  <script type="text/javascript" src="/js/azkaban/view/login.js"></script>',
    );
  });

  test('one ends with its token, and after ten hours', async () => {
    const clock = new ManualClock(Date.now());
    const server = await azkabanServer(openEngine({ clock }));
    const viewer = await server.sessionOf('v', await server.tokenFor('viewer', 'v'));
    expect(await viewer.schedule('fetchSchedules')).toEqual({});
    await server.call(revokeToken, { name: 'v' });
    expect([await viewer.schedule('fetchSchedules'), await server.schedule('fetchSchedules')]).toEqual([
      { error: 'session' },
      {},
    ]);
    await clock.jump('10h');
    expect(await server.schedule('fetchSchedules')).toEqual({ error: 'session' });
  });

  test('the cookie changes nothing from another site, by GET or HEAD either', async () => {
    const { send, id, url, manager } = await serverWith(ECHO);
    const cookie = `${COOKIE}=${id}`;
    const execute = { ajax: 'executeFlow', project: 'P', flow: 'a' };
    for (const from of [
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
      { 'sec-fetch-site': 'none' },
      { referer: 'http://other.example/' },
    ]) {
      const headers = { cookie, ...from };
      expect((await send('/executor', { query: execute, headers })).json.error).toContain('another site');
      expect((await send('/executor', { form: { ...execute, 'session.id': 'guess' }, headers })).json.error).toContain(
        'another site',
      );
      await send('/manager', { query: { delete: 'true', project: 'P' }, headers });
    }
    expect((await send('/executor', { query: execute, method: 'HEAD', headers: { cookie } })).status).toBe(405);
    expect(await manager('fetchFlowExecutions', { flow: 'a', start: 0, length: 9 })).toMatchObject({
      projectId: 1,
      total: 0,
    });
    expect((await send('/executor', { query: execute, headers: { cookie, referer: `${url}/` } })).json.execid).toBe(1);
  });

  test("a token's role holds, and changes are audited", async () => {
    const server = await serverWith(ECHO);
    const viewer = await server.sessionOf('v', await server.tokenFor('viewer', 'v'));
    const operator = await server.sessionOf('o', await server.tokenFor('operator', 'o'));
    const cron = { projectName: 'P', flow: 'a', cronExpression: '0 0 1 ? * *' };
    expect((await viewer.executor('executeFlow', { project: 'P', flow: 'a' })).error).toContain('operator role');
    expect((await viewer.schedule('scheduleCronFlow', cron)).status).toBe('error');
    expect((await operator.upload(zipOf(ECHO))).status).toBe(400);
    expect((await operator.manager('setJobOverrideProperty', { flowName: 'a', jobName: 'a' })).error).toContain(
      'admin role',
    );
    expect((await operator.schedule('scheduleCronFlow', cron)).status).toBe('success');
    expect((await operator.manager('getPermissions')).permissions).toEqual([
      { username: 'o', permission: ['READ', 'EXECUTE', 'SCHEDULE'] },
    ]);
    expect((await server.call(listAudit, { project: 'P' })).items).toMatchObject([
      { by: 'o', action: 'schedules.save' },
      { action: 'projects.deploy' },
      { action: 'projects.create' },
    ]);
  });
});

describe('projects', () => {
  test('are created, listed, downloaded and deleted', async () => {
    const { post, send, id, url, manager, upload, schedule } = await azkabanServer();
    const create = async (name) => (await post('/manager', { action: 'create', name, description: 'd' })).json;
    expect(await create('P')).toEqual({ status: 'success', action: 'redirect', path: 'manager?project=P' });
    expect(await create('P')).toEqual({ status: 'error', message: 'Project already exists.' });
    expect((await create('9 lives')).message).toContain('must start with a letter');
    expect(await manager('fetchprojectflows')).toEqual({ project: 'P', projectId: 1, flows: [] });
    await upload(zipOf(ECHO));
    expect((await post('/index', { ajax: 'fetchuserprojects' })).json.projects).toMatchObject([
      { projectId: 1, projectName: 'P', createdBy: 'admin' },
    ]);
    expect((await send('/index', { query: { all: '', 'session.id': id } })).text).toMatch(
      /<div class="project-info"><a [^>]*>P<\/a>\n<p class="project-last-modified">.*\nadmin\.<\/p>/,
    );
    const zip = await (await fetch(`${url}/manager?download=true&project=P&session.id=${id}`)).arrayBuffer();
    expect(Object.keys(unzipSync(new Uint8Array(zip)))).toEqual(['a.job']);

    await schedule('scheduleCronFlow', { projectName: 'P', flow: 'a', cronExpression: '0 0 1 ? * *' });
    const { status, headers } = await send('/manager', { query: { delete: 'true', project: 'P', 'session.id': id } });
    const page = await send(`/${headers.get('location')}`, {
      headers: { cookie: `${COOKIE}=${id}; ${headers.get('set-cookie').split(';')[0]}` },
    });
    expect([status, page.text]).toEqual([302, expect.stringContaining("Project 'P' was successfully deleted")]);
    expect(await manager('getProjectId')).toEqual({ project: 'P', error: "Project P doesn't exist." });
    expect(await schedule('fetchSchedules')).toEqual({});
  });

  test('a refused upload lists every problem, and the old version stays', async () => {
    const { upload, manager } = await serverWith(ECHO);
    const refused = await upload(zipOf({ 'x.job': 'type=noop\ndependencies=<b>', 'y.job': '' }));
    expect([refused.status, refused.json.error.split('<br>')]).toEqual([
      500,
      ['Installation Failed.', expect.stringMatching(/^x.job:2: .*&lt;b&gt;/), expect.stringMatching(/^y.job:1: /)],
    ]);
    const others = [{ name: 'p.tar' }, { type: 'text/plain' }, { project: 'Q' }];
    expect(await Promise.all(others.map(async (part) => (await upload(zipOf(ECHO), part)).status))).toEqual([
      400, 400, 410,
    ]);
    expect((await manager('fetchprojectflows')).flows).toEqual([{ flowId: 'a' }]);
    expect((await upload(zipOf({ 'h.job': 'type=hive' }))).json).toMatchObject({
      version: '2',
      warn: expect.stringContaining('h.job:1'),
    });
  });

  test('an upload may be chunked', async () => {
    const { send, id } = await serverWith(ECHO);
    const form = new FormData();
    for (const field of Object.entries({ ajax: 'upload', project: 'P', 'session.id': id })) form.set(...field);
    form.set('file', new File([zipOf(ECHO)], 'p.zip', { type: 'application/zip' }));
    const { body, headers } = new Response(form);
    expect((await send('/manager', { body, headers, duplex: 'half' })).json.version).toBe('2');
  });

  test('where requests are small, a large upload is told to use millrace deploy', async () => {
    const engine = openEngine();
    engine.services.blobs.links = { origin: '' };
    const { upload } = await serverWith(ECHO, engine);
    expect((await upload(new Uint8Array(4.2 * 2 ** 20))).json.error).toContain('millrace deploy');
  });

  test('an upload answers in time while machines are still being made, and the old version does not run meanwhile', async () => {
    const clock = new ManualClock(Date.now());
    const server = await serverWith(ECHO, openEngine({ clock }));
    const { machines } = server.services;
    const publish = machines.publish.bind(machines);
    // As on AWS, each machine takes a second.
    let turn = Promise.resolve();
    machines.publish = (...args) => {
      turn = turn.then(() => clock.jump('1s'));
      return turn.then(() => publish(...args));
    };
    const flows = Object.fromEntries(Array.from({ length: 24 }, (_, at) => [`f${at}.job`, 'type=noop']));
    const began = clock.now();
    const { json } = await server.upload(zipOf({ ...flows, ...ECHO }));
    expect([json, clock.now() - began < 25_000]).toMatchObject([
      { version: '2', warn: expect.stringContaining('of 25 flows are ready') },
      true,
    ]);
    const { run } = await server.execute('a');
    expect((await server.ended(run)).version).toBe(2);
  });

  test('flows are described as graphs and as lists of jobs', async () => {
    const { manager } = await serverWith(
      jobFilesOf(['b>a', 'x>y'], { a: 'type=flow\nflow.name=y\ncondition=all_done' }),
    );
    const inner = [
      { id: 'x', type: 'command' },
      { id: 'y', type: 'command', in: ['x'] },
    ];
    expect((await manager('fetchflowgraph', { flow: 'a' })).nodes).toEqual([
      { id: 'a', type: 'flow', in: ['b'], condition: 'all_done', flowId: 'y', flow: 'y', nodes: inner },
      { id: 'b', type: 'command' },
    ]);
    expect((await manager('fetchflowjobs', { flow: 'a' })).nodes).toEqual([
      { id: 'b', dependencies: [], dependents: ['a'], level: 0 },
      { id: 'a', dependencies: ['b'], dependents: [], level: 1 },
    ]);
  });

  test("a job's properties can be replaced until the next upload", async () => {
    const { manager, execute, upload, ended, log } = await serverWith(ECHO);
    const job = { flowName: 'a', jobName: 'a' };
    const printed = async () => log((await ended((await execute('a')).run)).id, 'a');
    await manager('setJobOverrideProperty', { ...job, 'jobOverride[command]': 'echo two' });
    expect(await manager('fetchJobInfo', job)).toMatchObject({
      jobType: 'command',
      generalParams: { word: 'one' },
      overrideParams: { command: 'echo two' },
    });
    expect(await printed()).toBe('two\n');
    await upload(zipOf(ECHO));
    expect(await printed()).toBe('one\n');
  });

  test.each(['addPermission', 'changePermission', 'constructor'])('%s says that it is not supported', async (name) => {
    expect((await (await azkabanServer()).manager(name)).error).toContain(`does not support '${name}'`);
  });

  test("Millrace's own API takes a zip too", async () => {
    const { call, services } = openEngine();
    const zip = zipOf({ 'h.job': 'type=hive' });
    const { upload } = await call(createUpload, { bytes: zip.length });
    await services.blobs.put(uploadBlob(upload), zip);
    expect(await call(deployAzkabanZip, { project: 'P', upload, wait: 15_000 })).toMatchObject({
      status: 'SUCCEEDED',
      version: 1,
      warnings: [{ file: 'h.job', line: 1 }],
    });
  });
});
