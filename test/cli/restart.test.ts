import { expect, test } from 'vitest';
import { cli } from '../support/cli.js';
import { folderWith, IMPORTS } from '../support/files.js';

const FLOWS = `${IMPORTS}
  export const f = flow('f', { identity: ['date'] });
  const rate = f.job('rate', { run: () => 2 });
  const send = f.job('send', { after: { rate }, run(ctx) { ctx.state.line = 7; throw new Error('closed'); } });
  f.job('total', { after: { send }, run: (ctx) => ctx.inputs.send * 10 });`;

test('an operator previews a restart, marks a job, restarts, redoes a job and abandons the instance', async () => {
  const folder = folderWith({ 'flows.ts': FLOWS });
  const { id } = (await cli(folder, 'run', '.', '-p', 'date=monday', '--json')).json();
  expect((await cli(folder, 'restart', id, '--dry-run')).stdout).toMatch(/rate +SUCCEEDED +keep\nsend +FAILED +resume/);
  expect(await cli(folder, 'mark-succeeded', id, 'send', '--output', '{4')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--output must be JSON'),
  });
  await cli(folder, 'mark-succeeded', id, 'send', '--output', '4');
  const two = (await cli(folder, 'restart', id, '--json')).json();
  expect(two.jobs.total.output).toBe(40);

  const redone = await cli(folder, 'restart', two.id, '--from', 'send');
  expect(redone).toMatchObject({ code: 1, stderr: 'Done again from scratch: "send", "total".\n' });
  expect((await cli(folder, 'history', id, 'send')).stdout).toMatch(/FAILED +1 .*\{"line":7\} +Error: closed\n.*kept/);
  await cli(folder, 'abandon', id);
  expect(await cli(folder, 'restart', id, '--dry-run')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('was abandoned by'),
  });
});
