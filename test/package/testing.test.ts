import { execFile } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/files.js';

const MOCKED = `
  import { testFlow } from 'millrace/testing';
  import { expect, test, vi } from 'vitest';
  import { f, pay } from './flows.js';
  vi.mock('./bank.js', () => ({ send: () => 'mocked' }));
  test('vi.mock and vi.setSystemTime reach a job', async () => {
    vi.setSystemTime('2020-02-02');
    await using night = testFlow(f);
    expect((await night.run()).output(pay)).toEqual(['mocked', 2020]);
  });`;

test("the built millrace/testing passes the manual's example, and a test with mocks, in a user's vitest", async () => {
  const app = folderWith({
    'package.json': '{ "type": "module" }',
    'bank.ts': "export const send = () => 'real';",
    'flows.ts': `import { flow } from 'millrace'; import { send } from './bank.js';
      export const f = flow('f'); export const pay = f.job('pay', { run: () => [send(), new Date().getUTCFullYear()] });`,
    'mocked.test.ts': MOCKED,
    'manual.test.ts': /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/testing.md'), 'utf8'))[1],
  });
  // A copy, since vitest would transform a linked package as if it were the user's own code.
  const installed = join(app, 'node_modules/millrace');
  for (const part of ['package.json', 'dist']) cpSync(join(ROOT, part), join(installed, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(installed, 'node_modules'));
  symlinkSync(join(ROOT, 'node_modules/vitest'), join(app, 'node_modules/vitest'));
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('VITEST')));
  const { stdout } = await promisify(execFile)(process.execPath, ['node_modules/vitest/vitest.mjs', 'run'], {
    cwd: app,
    env,
  });
  expect(stdout).toMatch(/Tests +3 passed/);
});
