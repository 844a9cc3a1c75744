import { launchRun, showRun } from '../lib/api/operations/index.js';
import { awaitEnd } from '../lib/control/await-end.js';
import { measure, type Sizes } from './peers/drivers/measure.mjs';
import { engineWith } from './support.js';

const { sizes } = JSON.parse(process.argv[2] as string) as { sizes: Sizes };

const engine = await engineWith(`
  import { flow } from 'millrace';
  const graph = (name, jobs) => {
    const made = flow(name);
    for (const { name, after } of jobs) made.job(name, { after, run: async () => 1 });
    return made;
  };
  const row = (length) => Array.from({ length }, (_, at) => ({ name: 'j' + at, after: at ? ['j' + (at - 1)] : [] }));
  export const flows = [graph('chain', row(${sizes.chain})), graph('dag', ${JSON.stringify(sizes.dag)}), graph('burst', row(3))];
  export const fanout = flow('fanout');
  fanout.fanOut('all', {
    split: () => Array(${sizes.fanout}).keys(),
    each: async () => 1,
    reduce: async (results) => { let sum = 0; for await (const { result } of results) sum += result; return sum; },
  });`);

async function finishedWork(run: string): Promise<number> {
  const jobs = Object.values((await engine.call(showRun, { run })).jobs).filter(({ status }) => status === 'SUCCEEDED');
  return jobs.reduce((sum, { counts }) => sum + 1 + (counts?.succeeded ?? 0), 0);
}

async function runs(flow: string, count = 1): Promise<() => Promise<number>> {
  const run = async (): Promise<string> =>
    (await awaitEnd(engine.services, (await engine.call(launchRun, { project: 'bench', flow })).id)).id;
  const ids = await Promise.all(Array.from({ length: count }, run));
  return async () => (await Promise.all(ids.map(finishedWork))).reduce((sum, records) => sum + records);
}

await measure(sizes, {
  chain: () => runs('chain'),
  dag: () => runs('dag'),
  burst: () => runs('burst', sizes.burst),
  fanout: () => runs('fanout'),
});
await engine.close();
