import { launchRun, showFanOut } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { engineWith, report, timed } from '../support.js';

// One subtask in a hundred is a hundred times slower, and those lie side by side.
const [COUNT, QUICK_MS, LANES] = [8000, 5, 4 * 5];
const SLOW = COUNT / 100;
const ideal = ((COUNT - SLOW) * QUICK_MS + SLOW * QUICK_MS * 100) / LANES;

const engine = await engineWith(`
  import { flow } from 'millrace';
  export const flows = ['leastLoaded', 'roundRobin'].map((dispatch) => {
    const f = flow(dispatch);
    f.fanOut('each', {
      dispatch,
      split: ({ params }) => Array.from({ length: Number(params.count) }, (_, n) => n >= params.from && n - params.from < ${SLOW}),
      each: (isSlow) => new Promise((done) => setTimeout(done, ${QUICK_MS} * (isSlow ? 100 : 1))),
    });
    return f;
  });`);

async function runWith(flow: string, count: number, from: number): Promise<void> {
  const params = { count: String(count), from: String(from) };
  const { id: run } = await engine.call(launchRun, { project: 'bench', flow, params });
  await awaitEnd(engine.services, run);
  const { counts } = await engine.call(showFanOut, { run, job: 'each' });
  if (counts.succeeded !== count) throw new Error(`The job ended with ${JSON.stringify(counts)}`);
}

await runWith('leastLoaded', 1000, COUNT);
for (const [flow, place, from] of [
  ['leastLoaded', 'first', 0],
  ['leastLoaded', 'in the middle', COUNT * 0.4],
  ['leastLoaded', 'last', COUNT - SLOW],
  ['roundRobin', 'in the middle', COUNT * 0.4],
] as const) {
  report({
    what: `${flow}, with the slow subtasks ${place}`,
    value: (await timed(() => runWith(flow, COUNT, from))) / ideal,
    unit: 'times the ideal',
    target: flow === 'leastLoaded' ? '1.2' : undefined,
  });
}
await engine.close();
