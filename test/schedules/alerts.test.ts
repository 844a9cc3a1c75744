import { describe, expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { jobsOf } from '../support/graphs.js';
import { rig, scheduled } from './rig.js';

const notify = { failure: ['ops@example.com'] };
const subjects = (sent) => sent.map(({ to, subject }) => `${to.split('@')[0]}: ${subject}`);

async function holding(flow) {
  const engine = rig('2027-01-04T00:00Z');
  await engine.deploy({ name: 'f', jobs: jobsOf(['a']), notify, ...flow });
  engine.hooks.behave = () => 'hold';
  return engine;
}

test('the first failure is told at once and once only, and the end later', async () => {
  const lists = { firstFailure: ['first@example.com'], ...notify, success: ['boss@example.com'] };
  const { launch, end, settle, sent } = await holding({ jobs: jobsOf(['a,b,c']), notify: lists });
  const run = await launch({ params: { date: '2027-01-04' } });
  for (const job of ['a', 'b']) await end(run, job, new Error(`${job} broke`));
  await settle();
  expect(subjects(sent)).toEqual(['first: test/f has a failed job']);
  await end(run, 'c');
  await settle();
  expect(subjects(sent).slice(1)).toEqual(['ops: test/f failed']);
  for (const part of [
    'a: Error: a broke',
    'b: Error: b broke',
    'date = 2027-01-04',
    `https://console.example/runs/${run}`,
  ])
    expect(sent[1].text).toContain(part);
});

test("a launch's lists replace the flow's, and outlive a crash and a restart", async () => {
  const first = await holding({ notify: { ...notify, success: ['boss@example.com'] } });
  const run = await first.launch({ notify: { failure: ['me@example.com'], success: [] } });
  await first.end(run, 'a', new Error('broke'));
  await first.close();
  const { settle, sent, call } = rig('2027-01-04T00:01Z', { data: first.data });
  await settle();
  await call(api.restartRun, { run });
  await settle();
  expect(subjects(sent)).toEqual(['me: test/f failed']);
});

describe('a deadline', () => {
  const nightly = (options = {}) => scheduled({ cron: '0 0 * * *', start: '2027-01-05', deadline: '20s', ...options });

  test('alerts while the run goes on, and not when it has succeeded', async () => {
    const { at, sent, fires, end, calls, hooks } = await holding(nightly());
    await at('2027-01-05T00:00Z');
    await at('2027-01-05T00:00:19Z');
    expect(sent).toEqual([]);
    await at('2027-01-05T00:00:20Z');
    expect(sent).toMatchObject([
      { subject: 'test/f missed its deadline', text: expect.stringContaining('Still running:\n  a') },
    ]);
    await end(calls[0].run);
    hooks.behave = () => undefined;
    await at('2027-01-06T00:00Z');
    await at('2027-01-06T01:00Z');
    expect([sent.length, (await fires()).map(({ deadline }) => deadline.met)]).toEqual([1, [false, true]]);
  });

  test('alerts although the run never began', async () => {
    const { at, sent } = await holding(nightly({ catchUp: 'none', deadline: '06:00' }));
    await at('2027-01-07T05:00Z');
    expect(subjects(sent)).toEqual(['ops: test/f missed 3 scheduled runs']);
    await at('2027-01-07T06:00Z');
    expect(sent[1].text).toMatch(/not succeeded by 2027-01-07 06:00:00 UTC. No run began: Millrace came to it 5h late/);
  });
});

describe('an SLA', () => {
  test('on the flow alerts once, and another kills', async () => {
    const { launch, at, sent, status } = await holding({ sla: [{ within: '10s', to: ['lead@example.com'] }] });
    const run = await launch({ sla: [{ within: '20s', kill: true, alert: false }] });
    for (const second of ['09', '10', '15']) await at(`2027-01-04T00:00:${second}Z`);
    expect([subjects(sent), await status(run)]).toEqual([['lead: test/f missed its SLA'], 'RUNNING']);
    await at('2027-01-04T00:00:20Z');
    expect([subjects(sent).slice(1), await status(run)]).toEqual([['ops: test/f was killed'], 'KILLED']);
  });

  test('on a job counts each attempt, and its kill leaves the retries', async () => {
    const { launch, at, sent, end, show } = await holding({
      jobs: jobsOf(['a'], { a: { retries: 1 } }),
      sla: [{ job: 'a', within: '10s', kill: true }],
    });
    const run = await launch();
    await at('2027-01-04T00:00:15Z');
    await end(run);
    await at('2027-01-04T01:00Z');
    expect(await show(run)).toMatchObject({ status: 'SUCCEEDED', jobs: { a: { attempts: 2 } } });
    expect(sent).toMatchObject([{ text: expect.stringContaining('Attempt 1 of job "a" did not finish within 10s.') }]);
  });

  test('that asks for success alerts at its time after an early failure, and time in the queue does not count', async () => {
    const { launch, at, sent, end } = await holding({ notify: { missed: ['ops@example.com'] } });
    const first = await launch();
    const second = await launch({ overlap: 'queue', sla: [{ within: '20s', must: 'succeed' }, { within: '20s' }] });
    await at('2027-01-04T00:00:25Z');
    await end(first);
    await end(second, 'a', new Error('broke'));
    await at('2027-01-04T00:00:44Z');
    expect(sent).toEqual([]);
    await at('2027-01-04T00:00:45Z');
    expect(sent).toMatchObject([{ text: expect.stringContaining('The run did not succeed within 20s.') }]);
  });
});
