import { describe, expect, test } from 'vitest';
import { sweep } from '../../lib/sweep/sweep.js';
import { openEngine, statusesOf, until } from '../support/engine.js';
import { serverWith } from './client.js';
import { jobFilesOf } from './support.js';

const NESTED = jobFilesOf(['a>e>end', 'x>y'], { e: 'type=flow\nflow.name=y', a: 'retries=1' });

test('an execution is shown as a tree, with its options', async () => {
  const { execute, executor, manager } = await serverWith(NESTED);
  const disabled = [{ id: 'e', children: ['y'] }];
  const { execid, fail, finish } = await execute('end', {
    disabled: JSON.stringify(disabled),
    failureAction: 'finishPossible',
    'flowOverride[day]': '${date}',
    'runtimeProperty[e:x][k]': 'v',
    failureEmails: 'ignored@example.com',
    successEmails: 'a@example.com; b@example.com',
    successEmailsOverride: 'true',
  });
  await fail('a');
  await finish();
  const flow = await executor('fetchexecflow', { execid });
  expect(flow).toMatchObject({
    execid: 1,
    project: 'P',
    projectId: 1,
    submitUser: 'admin',
    id: 'end',
    flow: 'end',
    status: 'SUCCEEDED',
  });
  expect(flow.nodes).toMatchObject([
    { id: 'a', type: 'command', attempt: 1, pastAttempts: [{ attempt: 0, status: 'FAILED' }] },
    {
      id: 'e',
      in: ['a'],
      flowId: 'y',
      nodes: [
        { id: 'x', nestedId: 'e:x', attempt: 0 },
        { status: 'SKIPPED', startTime: -1 },
      ],
    },
    { id: 'end', status: 'SUCCEEDED' },
  ]);
  expect(await executor('flowInfo', { execid })).toMatchObject({
    failureAction: 'finishPossible',
    concurrentOptions: 'skip',
    flowParam: { day: '${date}' },
    runtimeProperties: { 'e:x': { k: 'v' } },
    disabled,
    failureEmails: [],
    successEmails: ['a@example.com', 'b@example.com'],
    nodeStatus: { e: 'SUCCEEDED' },
  });
  const update = (lastUpdateTime) => executor('fetchexecflowupdate', { execid, lastUpdateTime });
  expect((await update(flow.nodes[1].updateTime)).nodes.map(({ id, type }) => [id, type])).toEqual([
    ['end', undefined],
  ]);
  expect(Object.keys(await update(flow.updateTime))).toEqual(['status', 'startTime', 'endTime', 'updateTime']);

  await (await execute('end', { disabled: '["a","e","end"]' })).finish();
  expect(await manager('fetchFlowExecutions', { flow: 'end', start: 1, length: 5 })).toMatchObject({
    total: 2,
    executions: [{ execId: 1, status: 'SUCCEEDED', endTime: flow.endTime }],
  });
  expect(await manager('fetchLastSuccessfulFlowExecution', { flow: 'end' })).toMatchObject({
    success: 'true',
    execId: 2,
  });
});

test('an execution is paused, resumed, retried and cancelled', async () => {
  const { execute, executor, ended } = await serverWith(jobFilesOf(['a,b>end']));
  const { execid, run, fail, whileRunning } = await execute('end');
  const after = async (name) => [
    await executor(name, { execid }),
    (await executor('fetchexecflow', { execid })).status,
  ];
  const running = () => executor('getRunning', { project: 'P', flow: 'end' });
  await whileRunning('a', 'b');
  expect([await after('pauseFlow'), await running()]).toEqual([[{}, 'PAUSED'], { execIds: [1] }]);
  await fail('a');
  expect(await after('resumeFlow')).toEqual([{}, 'FAILED_FINISHING']);
  expect(await after('retryFailedJobs')).toEqual([{}, 'RUNNING']);
  expect(await executor('cancelFlow', { execid })).toEqual({});
  await ended(run);
  const over = expect.stringMatching(/isn't running\.$/);
  expect([await after('cancelFlow'), await after('resumeFlow'), await running()]).toEqual([
    [{ error: over }, 'KILLED'],
    [{ resume: over }, 'KILLED'],
    {},
  ]);
  expect(await executor('cancelFlow', { execid: 99 })).toEqual({ error: "Cannot find execution '99'" });
});

test('logs are escaped, and their offsets count raw bytes', async () => {
  const { execute, executor, ended } = await serverWith({
    'a.job':
      'type=command\ncommand=echo <表> ${azkaban.flow.execid}.${azkaban.job.attempt}\ncommand.1=test ${azkaban.job.attempt} = 1\nretries=1',
  });
  const { execid, run } = await execute('a');
  await ended(run);
  const log = (fields) => executor('fetchExecJobLogs', { execid, jobId: 'a', offset: 0, length: 2 ** 31, ...fields });
  expect(await log()).toEqual({ data: '&lt;表&gt; 1.1\n', offset: 0, length: 10 });
  expect(await log({ attempt: 0, offset: 1, length: 8 })).toEqual({ data: '表&gt; 1.0', offset: 1, length: 8 });
  expect([await log({ offset: 10 }), await log({ attempt: 5 })]).toMatchObject(Array(2).fill({ data: '', length: 0 }));
  const { data, length } = await executor('fetchExecFlowLogs', { execid, offset: 0, length: 9999 });
  expect(data).toMatch(/Job a finished with status FAILED.*Job a started.*Flow a finished with status SUCCEEDED\n$/s);
  expect((await executor('fetchExecFlowLogs', { execid, offset: length, length: 9999 })).length).toBe(0);
});

test('a bad option is an error that names the valid ones, and starts nothing', async () => {
  const { executor, manager } = await serverWith(NESTED);
  for (const [options, words] of [
    [{ failureAction: 'finishAll' }, 'finishCurrent, cancelImmediately, finishPossible'],
    [{ concurrentOption: 'never' }, 'skip, ignore'],
    [{ concurrentOption: 'pipeline' }, 'pipelineLevel'],
    [{ disabled: '["ends"]' }, 'Did you mean "end"'],
    [{ disabled: 'a' }, 'JSON list'],
    [{ 'runtimeProperty[ROOT][k]': '1', 'flowOverride[k]': '2' }, 'not both'],
    [{ 'runtimeProperty[nope][k]': '1' }, 'no job "nope"'],
    [{ failureEmails: 'http://127.0.0.1/', failureEmailsOverride: 'true' }, 'not an e-mail address'],
    [{ flow: '' }, "Missing required parameter 'flow'"],
  ])
    expect((await executor('executeFlow', { project: 'P', flow: 'end', ...options })).error).toContain(words);
  expect((await manager('fetchFlowExecutions', { flow: 'end', start: 0, length: 1 })).total).toBe(0);
});

test.each([
  [{}, 'fail', ['has a failed job', 'failed']],
  [{ notifyFailureFirst: 'false', notifyFailureLast: 'false' }, 'fail', ['failed']],
  [{ notifyFailureFirst: 'true', notifyFailureLast: 'false' }, 'fail', ['has a failed job']],
  [{ notifyFailureFirst: 'true', notifyFailureLast: 'false' }, 'cancel', ['was killed']],
])("with %j, the file's list hears of a run that is made to %s", async (options, verb, headlines) => {
  const subjects = [];
  const messenger = { mail: async (address, { subject }) => void subjects.push(`${address} ${subject}`) };
  const engine = openEngine({ adapt: (ports) => ({ ...ports, messenger }) });
  const { execute, executor, ended } = await serverWith(
    jobFilesOf(['a,b>F'], { F: 'failure.emails=ops@example.com' }),
    engine,
  );
  const { execid, run, whileRunning, fail, finish } = await execute('F', options);
  await whileRunning('a', 'b');
  await (verb === 'fail' ? fail('a').then(finish) : executor('cancelFlow', { execid }));
  await ended(run);
  await until(() => sweep(engine.services).then(() => subjects.length >= headlines.length));
  await sweep(engine.services);
  const expected = headlines.map((headline) => expect.stringMatching(`^ops@example.com .*F.? ${headline}`));
  expect([subjects.length, subjects]).toEqual([headlines.length, expect.arrayContaining(expected)]);
});

describe('while a run of the flow is unfinished', () => {
  test('a second is skipped by default, runs beside it if concurrent, and waits if queued', async () => {
    const { execute, executor, show } = await serverWith(jobFilesOf(['a']));
    const first = await execute('a');
    expect(await executor('executeFlow', { project: 'P', flow: 'a' })).toMatchObject({
      execid: -1,
      error: expect.stringMatching(/is already running\. Skipping execution\.$/),
    });
    const beside = await execute('a', { concurrentOption: 'concurrent' });
    const queued = await execute('a', { concurrentOption: 'queue' });
    await beside.finish();
    expect((await show(queued.run)).jobs.a.attempts).toBe(0);
    await first.finish();
    expect((await queued.finish()).status).toBe('SUCCEEDED');
  });

  test.each([
    [1, ['a']],
    [2, ['a', 'e:x']],
    [3, ['a', 'e:x', 'e:y', 'end']],
  ])('at pipeline level %i, the first job waits for %j of the older run', async (pipelineLevel, awaited) => {
    const { execute, show } = await serverWith(NESTED);
    const older = await execute('end');
    const newer = await execute('end', { concurrentOption: 'pipeline', pipelineLevel });
    for (const job of awaited) {
      await older.whileRunning(job);
      await until(async () => statusesOf(await show(newer.run)).a !== 'READY');
      expect(await show(newer.run)).toMatchObject({ status: 'RUNNING', jobs: { a: { status: 'QUEUED' } } });
      await older.succeed(job);
    }
    await newer.whileRunning('a');
    expect([(await older.finish()).status, (await newer.finish()).status]).toEqual(['SUCCEEDED', 'SUCCEEDED']);
  });
});
