import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { downloadFile, listFiles, showLog, showTraceLink } from '../../lib/api/operations/index.js';
import { TravellingWorkspaces } from '../../lib/runtime/workspace/travelling.js';
import { updateRun } from '../../lib/store/runs.js';
import { engineWith, openEngine } from '../support/engine.js';
import { folderWith } from '../support/files.js';

const travelling = (ports) => ({
  ...ports,
  workspaces: new TravellingWorkspaces(folderWith(), ports, async () => undefined),
});

describe.each([
  ['a shared folder', {}],
  ['a workspace that travels', { adapt: travelling }],
])('%s', (_, options) => {
  test('lists and gives the files of a job, and nothing that a link or a path leads to', async () => {
    const outside = folderWith({ 'private.txt': 'not for download' });
    const engine = openEngine(options);
    await engine.register(`
      export const f = flow('f');
      f.job('write', { run: (ctx) => {
        fs.mkdirSync(ctx.workspace + '/out');
        fs.writeFileSync(ctx.workspace + '/out/表.csv', 'a,b');
        fs.symlinkSync(${JSON.stringify(outside)}, ctx.workspace + '/link');
      } });`);
    const of = { run: (await engine.run('f')).id, job: 'write' };
    expect(await engine.call(listFiles, of)).toMatchObject({ items: [{ path: 'out/表.csv', bytes: 3 }], total: 1 });
    expect(await text((await engine.call(downloadFile, { ...of, path: 'out/表.csv' })).body)).toBe('a,b');
    for (const path of ['link', 'link/private.txt', '../out/表.csv'])
      await expect(engine.call(downloadFile, { ...of, path })).rejects.toMatchObject({ kind: 'notFound' });
  });
});

test('a log can be read from its end', async () => {
  const engine = await engineWith(`export const f = flow('f'); f.job('a', { run: (ctx) => ctx.log('first 表last') });`);
  const of = { run: (await engine.run('f')).id, job: 'a' };
  expect(await engine.call(showLog, { ...of, tail: 7 })).toMatchObject({ text: 'last\n', complete: true });
  expect(await engine.call(showLog, { ...of, tail: 5000 })).toMatchObject({ offset: 0, complete: true });
});

test('a trace links to X-Ray on AWS, or to the address that the server is given', async () => {
  const engine = await engineWith(`export const f = flow('f'); f.job('a', { run: () => {} });`);
  const { id: run } = await engine.run('f');
  const link = async () => (await engine.call(showTraceLink, { run, trace: '0123456789abcdef0123456789abcdef' })).url;
  expect(await link()).toBeNull();

  const execution = 'arn:aws:states:eu-west-1:123456789012:execution:f:one';
  await updateRun(engine.services.store, run, (before) => ({ ...before, pass: { ...before.pass, execution } }));
  expect(await link()).toBe(
    'https://eu-west-1.console.aws.amazon.com/cloudwatch/home?region=eu-west-1#xray:traces/1-01234567-89abcdef0123456789abcdef',
  );

  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('MILLRACE_TRACE_URL', 'https://traces.example/trace/{trace}');
  expect(await link()).toBe('https://traces.example/trace/0123456789abcdef0123456789abcdef');
});
