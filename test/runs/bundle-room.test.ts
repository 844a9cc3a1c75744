import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { getRun } from '../../lib/store/runs.js';
import { openEngine } from '../support/engine.js';

test("bundles that outgrow a function's disk are dropped, and come back when a job needs them", async () => {
  const engine = openEngine();
  const { workbench, services } = engine;
  const deployAndRun = async (version: number) => {
    await engine.register(`export const f = flow('f'); f.job('a', { run: () => ${version} });`);
    const { id } = await engine.run('f');
    return workbench.bundles.folderOf(`test/${(await getRun(services.store, id)).data.bundle}`);
  };
  const first = await deployAndRun(1);
  await workbench.keepUnder(0);
  expect(existsSync(first)).toBe(true);

  const second = await deployAndRun(2);
  await workbench.keepUnder(1024 ** 3);
  expect([first, second].map(existsSync)).toEqual([true, true]);
  await workbench.keepUnder(1024);
  expect([first, second].map(existsSync)).toEqual([false, false]);
  expect((await engine.run('f', { params: { again: 'yes' } })).jobs.a.output).toBe(2);
});
