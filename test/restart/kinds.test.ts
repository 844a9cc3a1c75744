import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { restartRun } from '../../lib/api/operations/index.js';
import { tendRun } from '../../lib/control/tend.js';
import { flow, writeCsv } from '../../lib/sdk/index.js';
import { azkabanEngine, gates, jobFilesOf } from '../azkaban/support.js';
import { openEngine } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { tested } from '../support/tested.js';

test.each([
  ['stop', 'KILLED'],
  ['kill', 'KILLED'],
  ['crash', 'FAILED'],
])('after a %s, a plain restart of a chunk step gives each row once, and so does --from', async (act, status) => {
  const file = join(folderWith(), 'out.csv');
  const seen: number[] = [];
  const subject = flow('f');
  const copy = subject.chunks('copy', {
    size: 2,
    read: () => [1, 2, 3, 4, 5, 6, 7, 8],
    async process(n) {
      await bench.clock.sleep('1m');
      seen.push(n);
      return { n };
    },
    write: writeCsv(file),
  });
  const bench = tested(subject);
  const rows = () => readFileSync(file, 'utf8').trim().split(/\s+/).join();
  const one = await bench.start();
  await bench.clock.advance('270s');
  await bench[act](one);
  expect((await bench.finish(one)).status).toBe(status);

  seen.length = 0;
  const two = await bench.restart(one);
  expect([two.output(copy).written, rows()]).toEqual([8, 'n,1,2,3,4,5,6,7,8']);
  expect(seen).toEqual(act === 'stop' ? [7, 8] : [5, 6, 7, 8]);

  seen.length = 0;
  const three = await bench.restart(two, { from: [copy] });
  expect([three.output(copy).written, seen.length, rows()]).toEqual([8, 8, 'n,1,2,3,4,5,6,7,8']);
});

test('an Azkaban job whose worker died is run again by a plain restart', async () => {
  const gated = gates();
  const dying = await azkabanEngine({ ...gated.files, ...jobFilesOf(['a']) });
  const one = await dying.start('a');
  await gated.on(dying, one).whileRunning('a');
  await dying.close();

  const engine = openEngine({ data: dying.data });
  await tendRun(engine.services, one);
  expect((await engine.ended(one)).jobs.a.error.code).toBe('WorkerLost');
  const { id: two } = await engine.call(restartRun, { run: one });
  await gated.on(engine, two).succeed('a');
  expect((await engine.ended(two)).status).toBe('SUCCEEDED');
});
