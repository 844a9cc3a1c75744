import { launchRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { layeredFlow, seededRandom } from '../../test/support/graphs.js';
import { engineWith, report, timed } from '../support.js';

// Random graphs of 120 sleeping jobs, each on a new engine with no warm threads.
for (const seed of [1, 2, 3]) {
  const random = seededRandom(seed);
  const jobs = layeredFlow(120, 10, seed).jobs.map(({ name, after }) => ({
    name,
    after,
    ms: Math.round(100 * 10 ** random()),
  }));
  const ends = new Map<string, number>();
  for (const { name, after, ms } of jobs)
    ends.set(name, ms + Math.max(0, ...after.map((parent) => ends.get(parent) as number)));

  const engine = await engineWith(`
    import { flow } from 'millrace';
    export const f = flow('f');
    for (const { name, after, ms } of ${JSON.stringify(jobs)}) f.job(name, { after, run: () => new Promise((done) => setTimeout(done, ms)) });`);
  const took = await timed(async () => {
    const run = await awaitEnd(engine.services, (await engine.call(launchRun, { project: 'bench', flow: 'f' })).id);
    if (run.ended?.status !== 'SUCCEEDED') throw new Error(`The run ended as ${run.ended?.status}`);
  });
  report({
    what: `120 sleeping jobs, seed ${seed}`,
    value: took / Math.max(...ends.values()),
    unit: 'times the critical path',
    target: '1.05',
  });
  await engine.close();
}
