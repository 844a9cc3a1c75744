import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { localMessenger } from '../../lib/ports/local/messenger.js';
import { jobsOf } from '../support/graphs.js';
import { startInbox } from '../support/inbox.js';
import { rig } from './rig.js';

async function failing(to: string[], { env = {}, secrets = {}, name = 'f', error = 'broke', params = {} } = {}) {
  const reported = [];
  const ports = {
    messenger: localMessenger(env),
    secrets: { get: async (_, secret) => secrets[secret], whereToSet: () => '' },
  };
  const engine = rig('2027-01-04T00:00Z', { ports, report: (text) => reported.push(text) });
  await engine.deploy({ name, jobs: jobsOf(['a']), notify: { failure: to } });
  engine.hooks.behave = () => new Error(error);
  const run = await engine.start(name, { params });
  await engine.quiet();
  await engine.settle();
  const notices = async () => (await engine.call(api.listNotifications, { project: 'test' })).items;
  return { ...engine, run, reported, notices };
}

test("mail reaches an SMTP server, and users' text stays text in its headers and body", async () => {
  const { env, mails } = await startInbox();
  const name = '정산 <b>\r\nBcc: other@example.com\r\n\r\n=?utf-8?q?x?=';
  const error = '<script>alert(1)</script>\r\n.\r\nMAIL FROM:<x@example.com>';
  const { run } = await failing(['ops@example.com'], {
    env: { ...env, MILLRACE_MAIL_FROM: 'batch@example.com', MILLRACE_CONSOLE_URL: 'https://batch.example/' },
    name,
    error,
    params: { note: 'café\nRun: forged' },
  });
  expect(mails).toHaveLength(1);
  const [{ envelope, subject, text, html, from, headers }] = mails;
  expect([envelope, from.text, headers.has('bcc'), html]).toEqual([
    ['ops@example.com'],
    'batch@example.com',
    false,
    false,
  ]);
  expect(subject).toBe('test/정산 <b> Bcc: other@example.com = ?utf-8?q?x?= failed');
  expect(text).toContain('  a: Error: <script>alert(1)</script> . MAIL FROM:<x@example.com>\n');
  expect(text).toContain('  note = café Run: forged\n');
  expect(text).toContain(`https://batch.example/runs/${run}`);
});

test('an ASCII name that looks like an encoded word is not decoded by the reader', async () => {
  const { env, mails } = await startInbox();
  await failing(['ops@example.com'], { env, name: 'a =?utf-8?q?succeeded?=' });
  expect(mails[0].subject).toBe('test/a = ?utf-8?q?succeeded?= failed');
});

test('a recipient who is turned away is tried again, and the others get one copy', async () => {
  const { env, mails, refused } = await startInbox();
  refused.add('late@example.com');
  const { at, notices, reported } = await failing(['late@example.com', 'ops@example.com'], { env });
  expect(await notices()).toMatchObject([
    { status: 'sent' },
    { status: 'pending', error: expect.stringContaining('451') },
  ]);
  refused.clear();
  await at('2027-01-04T00:00:05Z');
  await at('2027-01-04T01:00Z');
  expect(mails.flatMap(({ envelope }) => envelope)).toEqual(['ops@example.com', 'late@example.com']);
  expect(reported).toHaveLength(1);
});

test('with no mail server it says so, gives up after a day, and forgets after a month', async () => {
  const { clock, at, notices, reported } = await failing(['ops@example.com']);
  for (let hour = 0; hour < 35; hour++) await at(clock.now() + 3_600_000);
  expect(await notices()).toMatchObject([{ status: 'failed', attempts: 35 }]);
  expect(reported).toEqual([
    expect.stringMatching(/^Will try again .* Set MILLRACE_SMTP_URL/),
    expect.stringMatching(/^Gave up/),
  ]);
  await at('2027-02-06');
  expect(await notices()).toEqual([]);
});

test('a webhook that is kept in a secret gets JSON, again under the same id until it accepts', async () => {
  const posts = [];
  const answers = [500, 302, 204];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await json(request) });
    response.writeHead(answers.shift(), { location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const secrets = { HOOK: `http://me:p%40ss@127.0.0.1:${server.address().port}/hook\n` };
  const { at, run, notices } = await failing(['secret:HOOK'], {
    secrets,
    error: '<!channel>',
    params: { date: '2027-01-04' },
  });
  for (const minute of [1, 2, 3]) await at(`2027-01-04T00:0${minute}Z`);
  expect(posts.map(({ url }) => url)).toEqual(['/hook', '/hook', '/hook']);
  const { body, headers } = posts[2];
  expect(body).toMatchObject({
    id: posts[0].body.id,
    event: 'failure',
    run,
    status: 'FAILED',
    params: { date: '2027-01-04' },
    failedJobs: [{ name: 'a', message: '<!channel>' }],
    text: expect.stringContaining('‹!channel›'),
  });
  expect(headers).toMatchObject({ 'idempotency-key': body.id, authorization: `Basic ${btoa('me:p@ss')}` });
  expect(await notices()).toMatchObject([{ to: 'secret:HOOK', status: 'sent', attempts: 3 }]);
});
