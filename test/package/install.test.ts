import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bareClone, expectInstallWorks, SLOW, sh } from './support.js';

test('npm start works on a bare clone, twice, and the packed package works elsewhere', SLOW, async () => {
  const clone = await bareClone();
  for (const _ of [1, 2]) expect(await sh(clone, 'npm', 'start')).toContain('Settled 120 accounts');
  const tarball = (await sh(clone, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  await expectInstallWorks(join(clone, tarball));
});

test('the package installs from a git URL', SLOW, async () => {
  await expectInstallWorks(`git+file://${await bareClone()}`);
});
