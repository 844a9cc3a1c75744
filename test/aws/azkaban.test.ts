import { join } from 'node:path';
import { expect, test } from 'vitest';
import { registerProject } from '../../lib/deploy/register.js';
import { loadProject } from '../../lib/project/load.js';
import { ROOT } from '../support/files.js';
import { motoEngine } from './support/engine.js';
import { motoForFile } from './support/moto.js';

const moto = motoForFile();

test("an Azkaban job's fresh folder has the project's files and its ancestors' changes", async () => {
  const engine = await motoEngine(moto);
  const project = await loadProject(join(ROOT, 'examples/azkaban'), undefined, { name: 'test' });
  await registerProject(engine.services, { ...project, by: 'tester' });
  const run = await engine.run('orders');
  expect([run.status, await engine.log(run.id, 'publish:report')]).toEqual([
    'SUCCEEDED',
    expect.stringMatching(/^\d{4}-\d\d-\d\d: 3 orders, 136 euros\n$/),
  ]);
});
