import { launchRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { engineWith, median, report, timed } from '../support.js';

const JOBS = 200;

// What a pool's folders and tasks add to a job in local mode.
for (const pool of [false, 'tools']) {
  const engine = await engineWith(`
    import { flow } from 'millrace';
    export const f = flow('f', { pool: ${JSON.stringify(pool)}, prepare() {}, release() {} });
    for (let n = 0; n < ${JOBS}; n++) f.job('j' + n, { after: n ? ['j' + (n - 1)] : [], run: () => n });`);
  const run = async (): Promise<void> => {
    const { id } = await engine.call(launchRun, { project: 'bench', flow: 'f' });
    const { ended } = await awaitEnd(engine.services, id);
    if (ended?.status !== 'SUCCEEDED') throw new Error(`The run ended as ${ended?.status}`);
  };
  const times: number[] = [];
  for (let round = 0; round < 5; round++) times.push(await timed(run));
  report({ what: `a job in a chain, ${pool ? 'with' : 'without'} a pool`, value: median(times) / JOBS, unit: 'ms' });
  await engine.close();
}
