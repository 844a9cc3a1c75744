import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getProperties } from 'properties-file';
import { expect, test, vi } from 'vitest';
import { killRun, restartRun } from '../../lib/api/operations/index.js';
import { TravellingWorkspaces } from '../../lib/runtime/workspace/travelling.js';
import { getRun } from '../../lib/store/runs.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { cli } from '../support/cli.js';
import { openEngine, statusesOf, until } from '../support/engine.js';
import { folderWith, ROOT } from '../support/files.js';
import { azkabanEngine, PROJECT, zipOf } from './support.js';

const job = (command: string, rest = '') => `type=command\ncommand=${command}\n${rest}`;

/** Runs the flow "a", and gives what its job "a" did. */
async function runA(files, options = {}) {
  const engine = await azkabanEngine(files);
  const run = await engine.run('a', options);
  return { ...run.jobs.a, run, log: await engine.log(run.id, 'a') };
}

test('a job named 表 prints 表, and another depends on it', async () => {
  const engine = await azkabanEngine({ '表.job': job('echo 表'), 'a.job': job('true', 'dependencies=表') });
  const run = await engine.run('a');
  expect([statusesOf(run), await engine.log(run.id, '表')]).toEqual([{ 表: 'SUCCEEDED', a: 'SUCCEEDED' }, '表\n']);
});

test('$(date +%u) is left for the shell, and arithmetic is worked out', async () => {
  const weekday = () => `${new Date().getDay() || 7}\n`;
  const before = weekday();
  const { log } = await runA({ 'a.job': job('bash -c "echo $(date +%u)"') });
  expect([before, weekday()]).toContain(log);
  expect((await runA({ 'a.job': job('echo $(${n}*2) $(7/2)') }, { params: { n: '21' } })).log).toBe('42 3\n');
});

test('killing a shell leaves none of its children', async () => {
  const engine = await azkabanEngine({ 'a.job': job('sh -c "echo $$; sleep 600; true"') });
  const run = await engine.start('a');
  const shell = await until(async () => Number(await engine.log(run, 'a')));
  const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const sleep = await until(() => Number(readFileSync(`/proc/${shell}/task/${shell}/children`, 'utf8')));
  expect(isAlive(sleep)).toBe(true);
  await engine.call(killRun, { run });
  expect([(await engine.ended(run)).status, isAlive(sleep)]).toEqual(['KILLED', false]);
});

test.each(['${date}', '$(1+2)', 'two words', `it's "quoted"`, '; touch x', 'back\\slash\ttab'])(
  'the parameter value %s arrives as typed',
  async (v) => {
    const files = { 'a.job': job('printf [%s] ${v}', 'command.1=printenv V\nenv.V=${v}\ndate=no') };
    expect((await runA(files, { params: { v } })).log).toBe(`[${v}]${v}\n`);
  },
);

test("shell syntax bound for a shell's script is refused before any command runs", async () => {
  const files = { 'a.job': job('echo first', 'command.1=sh -c "echo ${v}"\nretries=3') };
  const { error, attempts, log } = await runA(files, { params: { v: 'x; echo owned' } });
  expect([error.message, attempts]).toEqual([expect.stringContaining('env.VALUE=${v}'), 1]);
  expect(log).not.toContain('first');
});

test.each(['command.1', 'env.BASH_ENV', 'runtimeProperty[a][command]'])('a run cannot set %s', async (name) => {
  const { error } = await runA({ 'a.job': job('true') }, { params: { [name]: 'id' } });
  expect(error.message).toContain("only the project's files");
});

test('properties take precedence as in Azkaban', async () => {
  const levels = ['root', 'folder', 'param', 'outerParent', 'embed', 'embedRuntime', 'parent', 'own', 'runtime'];
  const from = (level) => levels.slice(levels.indexOf(level)).map((key) => [key, level]);
  const lines = (level) =>
    from(level)
      .map((pair) => `${pair.join('=')}\n`)
      .join('');
  const outputs = (level) =>
    `printf '%s' '${JSON.stringify(Object.fromEntries(from(level)))}' > "$JOB_OUTPUT_PROP_FILE"`;
  const scoped = (node, level) => from(level).map(([key, value]) => [`runtimeProperty[${node}][${key}]`, value]);
  const engine = await azkabanEngine({
    'a.properties': 'root=overridden',
    'b.properties': lines('root'),
    'sub/x.properties': lines('folder'),
    'before.job': job('sh before.sh'),
    'before.sh': outputs('outerParent'),
    'outer.job': `type=flow\nflow.name=inner\ndependencies=before\n${lines('embed')}`,
    'sub/first.job': job('sh first.sh'),
    'sub/first.sh': outputs('parent'),
    'sub/inner.job': job(`echo ${levels.map((key) => `\${${key}}`).join(' ')}`, `dependencies=first\n${lines('own')}`),
  });
  const params = Object.fromEntries([
    ...from('param'),
    ...scoped('outer', 'embedRuntime'),
    ...scoped('outer:inner', 'runtime'),
  ]);
  expect(await engine.log((await engine.run('outer', { params })).id, 'outer:inner')).toBe(`${levels.join(' ')}\n`);
});

test("Flow 2.0: config, default parameters, and an embedded flow's merged output", async () => {
  const files = {
    ...PROJECT,
    'out.sh': 'printf \'{"%s": %s}\' "$1" "$2" > "$JOB_OUTPUT_PROP_FILE"',
    'flows/a.flow': `
config: { version: 1.10, who: config, param.override.who: default, param.override.day: mon }
nodes:
  - name: inner
    type: flow
    nodes:
      - { name: x, type: command, config: { command: sh out.sh x 12345678901234567890 } }
      - { name: y, type: command, config: { command: sh out.sh y true } }
      - { name: z, type: noop }
  - name: a
    type: command
    dependsOn: [inner]
    condition: \${inner:y} == 'true' && \${inner:x} >= 5
    config:
      command: echo \${version} \${who} \${day} \${x}`,
  };
  expect((await runA(files, { params: { day: 'tue' } })).log).toBe('1.10 default tue 12345678901234567890\n');
});

test('a job says so when its false condition, and nothing else, has cancelled it', async () => {
  const flow = `
nodes:
  - { name: count, type: noop }
  - { name: big, type: noop, dependsOn: [count], condition: '\${count:rows} > 100' }
  - { name: below, type: noop, dependsOn: [big], condition: '\${big:rows} > 100' }`;
  const { jobs } = await (await azkabanEngine({ ...PROJECT, 'a.flow': flow })).run('a');
  expect(jobs.big).toMatchObject({ status: 'CANCELLED', unmetCondition: '${count:rows} > 100' });
  expect(jobs.below).toMatchObject({ status: 'CANCELLED', unmetCondition: null });
});

test('JOB_PROP_FILE holds every property, and only those that are used must resolve', async () => {
  const { log, run } = await runA({
    'first.job': 'type=noop\nunused=${nowhere}',
    'a.job': job(
      'sh -c "cat $JOB_PROP_FILE"',
      'dependencies=first\nunused=${nowhere}\ntext=é=${azkaban.job.id}\nmillrace.timezone=Asia/Kolkata',
    ),
  });
  const properties = getProperties(log);
  expect(properties).toMatchObject({
    unused: '${nowhere}',
    text: 'é=a',
    'azkaban.flow.execid': '1',
    'azkaban.flow.projectname': 'test',
    'azkaban.flow.submituser': 'tester',
    'azkaban.flow.start.timezone': 'Asia/Kolkata',
    'azkaban.job.attempt': '0',
    'azkaban.job.innodes': 'first',
  });
  expect(properties['azkaban.flow.start.timestamp']).toMatch(/\+05:30$/);
  expect(new Date(properties['azkaban.flow.scheduled.timestamp']).toISOString()).toBe(run.scheduledTime);
});

test.each([
  [job('echo ${nowhere}'), 'refers to ${nowhere}, which is not set'],
  [job('echo ${HOME}'), 'write $HOME'],
  [job('echo ${x}', 'x=${y}\ny=${x}'), 'command > x > y > x'],
  [job('pwd', 'working.dir=../..'), 'lies outside'],
  ['type=command', '"command" is missing'],
  ['type=hive', 'set the property millrace.type.hive'],
])('a job that cannot start says why: %j', async (text, message) => {
  expect((await runA({ 'a.job': text })).error.message).toContain(message);
});

test('another type runs the command that it is mapped to, in the files or the environment', async () => {
  vi.stubEnv('MILLRACE_JOB_TYPE_HIVE', 'echo server ${hive.script}');
  const files = { 'a.job': 'type=hive\nhive.script=q.sql' };
  expect((await runA(files)).log).toBe('server q.sql\n');
  expect((await runA({ ...files, 'x.properties': 'millrace.type.hive=echo -f ${hive.script}' })).log).toBe(
    '-f q.sql\n',
  );
  vi.unstubAllEnvs();
});

test('javaprocess builds the java command', async () => {
  const { log } = await runA({
    'a.job':
      'type=javaprocess\njava.class=a.Main\njvm.args=-Dk="v w"\nmain.args=1 2\nXmx=1G\nenv.PATH=${working.dir}/bin',
    'bin/java': '#!/bin/sh\nprintf "[%s]" "$@"',
    'b.jar': '',
    'a.jar': '',
  });
  expect(log).toBe('[-Dk=v w][-Xms64M][-Xmx1G][-cp][a.jar:b.jar][a.Main][1][2]');
});

test('commands run in order up to a gap, and a retry starts from the first', async () => {
  const text = job(
    'sh -c "echo try ${azkaban.job.attempt} >> tries"',
    'command.1=grep 1 tries\ncommand.2=cat tries\ncommand.4=false\nretries=1\nretry.backoff=20',
  );
  expect(await runA({ 'a.job': text })).toMatchObject({
    status: 'SUCCEEDED',
    attempts: 2,
    log: 'try 1\ntry 0\ntry 1\n',
  });
});

test("a run's parameters give retries to jobs that set none, and cannot give a pool", async () => {
  const engine = await azkabanEngine({ 'a.job': job('false'), 'b.job': job('false', 'retries=1') });
  const params = { retries: '2', 'retry.backoff': '10' };
  const [{ a }, { b }] = [(await engine.run('a', { params })).jobs, (await engine.run('b', { params })).jobs];
  expect([a.attempts, b.attempts]).toEqual([3, 2]);
  await expect(engine.start('a', { params: { retries: 'x' } })).rejects.toThrow('whole number');
  await expect(engine.start('a', { params: { 'millrace.pool': 'x' } })).rejects.toThrow("only in the project's files");
});

test('a long back-off that only a parameter asks for is waited out', async () => {
  const clock = new ManualClock(Date.now());
  const engine = await azkabanEngine({ 'a.job': job('test ${azkaban.job.attempt} = 1') }, openEngine({ clock }));
  const run = await engine.start('a', { params: { retries: '1', 'retry.backoff': '600000' } });
  await until(async () => (await engine.show(run)).jobs.a.status === 'QUEUED');
  await clock.jump('10m');
  const ended = await until(async () => {
    await sweep(engine.services);
    const shown = await engine.show(run);
    return shown.endedAt && shown;
  });
  expect(ended.jobs.a).toMatchObject({ status: 'SUCCEEDED', attempts: 2 });
});

test('job.succeed.on.failure lets the flow go on, with no retry', async () => {
  const { run } = await runA({
    'b.job': job('false', 'job.succeed.on.failure=true\nretries=2'),
    'a.job': job('true', 'dependencies=b'),
  });
  expect(run).toMatchObject({ status: 'SUCCEEDED', jobs: { b: { status: 'FAILED_SUCCEEDED', attempts: 1 } } });
});

test.each([
  ['MissingSecret', job('true', 'millrace.secrets=NOT_SET')],
  ['Timeout', job('sleep 60', 'millrace.timeout=1')],
])('job.succeed.on.failure does not pass a job that never ran, or was cut short: %s', async (code, file) => {
  const { run, error } = await runA({ 'a.job': `${file}\njob.succeed.on.failure=true` });
  expect([run.status, error.code]).toEqual(['FAILED', code]);
});

test('the files of a job whose failure is accepted travel to the next', async () => {
  const adapt = (ports) => ({ ...ports, workspaces: new TravellingWorkspaces(folderWith(), ports, async () => {}) });
  const files = {
    'b.job': job('sh -c "echo made > file; false"', 'job.succeed.on.failure=true'),
    'a.job': job('cat file', 'dependencies=b'),
  };
  const engine = await azkabanEngine(files, openEngine({ adapt }));
  expect(await engine.log((await engine.run('a')).id, 'a')).toBe('made\n');
});

test('output that is not a JSON object is dropped, and the log says so', async () => {
  const { status, output, log } = await runA({ 'a.job': job('sh -c "echo k=v > $JOB_OUTPUT_PROP_FILE"') });
  expect([status, output, log]).toEqual(['SUCCEEDED', null, expect.stringContaining('one JSON object')]);
});

test("each run has its own copy of the project, and a restart gets the mended files beside its jobs' own", async () => {
  const files = { 'b.job': job('sh -c "echo b >> data"'), 'a.job': job('./a.sh', 'dependencies=b'), data: 'seed\n' };
  const engine = await azkabanEngine({ ...files, 'a.sh': '#!/bin/sh\nexit 1' });
  const failed = await engine.run('a');
  await azkabanEngine({ ...files, 'a.sh': '#!/bin/sh\ncat data' }, engine);
  const restarted = await engine.ended((await engine.call(restartRun, { run: failed.id })).id);
  const fresh = await engine.run('a');
  expect([await engine.log(restarted.id, 'a'), await engine.log(fresh.id, 'a')]).toEqual(['seed\nb\n', 'seed\nb\n']);
});

test("a succeeded run keeps only its jobs' files, and a restart of it has the project's again", async () => {
  const engine = await azkabanEngine({
    'b.job': job('sh -c "echo b > made; rm gone; echo B > data"'),
    'a.job': job('sh -c "cat lib/kept data made; test ! -e gone"', 'dependencies=b'),
    'lib/kept': 'kept\n',
    data: 'A\n',
    gone: '',
  });
  const { id } = await engine.run('a');
  const left = await engine.services.workspaces.files((await getRun(engine.services.store, id)).data);
  expect(left.map(({ path }) => path).sort()).toEqual(['data', 'made']);
  const again = await engine.ended((await engine.call(restartRun, { run: id, from: ['a'] })).id);
  expect([again.status, await engine.log(again.id, 'a')]).toEqual(['SUCCEEDED', 'kept\nB\nb\n']);
});

test('the command line runs the example folder, and checks a zip', async () => {
  const folder = folderWith({ 'bad.zip': zipOf({ 'a.job': 'type=noop\ndependencies=b' }) });
  const [ran, checked] = await Promise.all([
    cli(folder, 'run', join(ROOT, 'examples/azkaban'), '--json'),
    cli(folder, 'check', 'bad.zip', '--json'),
  ]);
  expect(ran.json()).toMatchObject({ status: 'SUCCEEDED', jobs: { 'publish:report': { status: 'SUCCEEDED' } } });
  expect([checked.code, checked.json().problems]).toMatchObject([2, [{ file: 'a.job', line: 2 }]]);
});
