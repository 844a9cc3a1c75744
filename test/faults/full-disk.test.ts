import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, IMPORTS } from '../support/files.js';
import { listAll } from './served.js';
import { serveIn } from './support.js';

/** No file may pass 1 MiB, in the blocks of 512 bytes that sh counts. */
const CONFINED = ['sh', '-c', 'ulimit -f 2048; exec "$@"', 'sh'];

test('on a full disk the server refuses with the cause, still answers, and loses and repeats nothing', async () => {
  const folder = folderWith({
    'flows.ts': `${IMPORTS}
      export const f = flow('f');
      const note = (job) => (ctx) => fs.appendFileSync('effects', ctx.run + ' ' + job + '\\n');
      f.job('b', { after: [f.job('a', { run: note('a') })], run: note('b') });`,
  });
  const full = serveIn(folder, ['flows.ts', '--project', 'p'], CONFINED);
  const launch = () => full.call('POST', '/runs', { project: 'p', flow: 'f' });
  const acknowledged = [];
  let answer = await launch();
  for (; answer.status === 200; answer = await launch()) {
    acknowledged.push(answer.body.id);
    await full.call('GET', `/runs/${answer.body.id}?wait=500`);
  }
  expect(answer).toMatchObject({ status: 507, body: { code: 'DiskFull' } });
  expect((await listAll(full, '/runs?')).map(({ id }) => id).reverse()).toEqual(acknowledged);
  await full.kill();

  const roomy = serveIn(folder);
  const runs = await Promise.all(acknowledged.map(roomy.ended));
  const effects = readFileSync(join(folder, 'effects'), 'utf8').trim().split('\n');
  expect(effects.length).toBeGreaterThan(2);
  expect(new Set(effects).size).toBe(effects.length);
  for (const { id, jobs } of runs)
    for (const [name, { status, error }] of Object.entries(jobs))
      if (error?.code !== 'InDoubt') expect(effects.includes(`${id} ${name}`), status).toBe(status === 'SUCCEEDED');
  expect((await roomy.run('f')).status).toBe('SUCCEEDED');
});
