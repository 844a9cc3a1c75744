import { launchRun, listSubtasks, showFanOut, showRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { engineWith, median, peakMemoryMiB, report, timed } from '../support.js';

// Labelled no-op subtasks with a reduce. SUBTASKS=10000000 shows how time and memory grow.
const LARGE = Number(process.env.SUBTASKS ?? 1_000_000);

const engine = await engineWith(`
  import { flow } from 'millrace';
  export const f = flow('f');
  f.fanOut('each', {
    split: function* ({ params }) { for (let n = 0, count = Number(params.count); n < count; n++) yield n; },
    id: (n) => 'ACC-' + n,
    labels: (n) => ({ holder: 'Holder ' + n }),
    each: (n) => { if (n % 400_000 === 399_999) throw new Error('Frozen'); return 1; },
    reduce: async (results) => { let total = 0; for await (const one of results) total++; return total; },
    tolerate: '1%',
  });`);

async function runWith(count: number): Promise<{ run: string; ms: number }> {
  let run = '';
  const ms = await timed(async () => {
    run = (await engine.call(launchRun, { project: 'bench', flow: 'f', params: { count: String(count) } })).id;
    await awaitEnd(engine.services, run);
  });
  const { each } = (await engine.call(showRun, { run })).jobs;
  if (each?.output !== count) throw new Error(`The job ended as ${JSON.stringify(each)}`);
  return { run, ms };
}

const size = LARGE.toLocaleString('en');
const { run, ms } = await runWith(LARGE);
report({ what: `${size} labelled subtasks and their reduce`, value: ms / 1000, unit: 's', target: '15 a million' });
report({ what: `${size} labelled subtasks, peak memory`, value: peakMemoryMiB(), unit: 'MiB', target: '400' });

const searches = {
  'by the label of the last': { label: [`holder=Holder ${LARGE - 1}`] },
  'by a prefix that is spread over the list': { labelPrefix: ['holder=holder 999'] },
  'of the failed': { status: 'FAILED' as const },
  'of the succeeded': { status: 'SUCCEEDED' as const },
};
for (const [what, filter] of Object.entries(searches)) {
  const value = await timed(() => engine.call(listSubtasks, { run, job: 'each', ...filter }));
  report({ what: `First page of ${size} subtasks, ${what}`, value, unit: 'ms', target: '300 of a million' });
}
const summary = await timed(() => engine.call(showFanOut, { run, job: 'each' }));
report({ what: `Counts of ${size} subtasks`, value: summary, unit: 'ms' });

for (const [count, target] of [[10_000, '90'], [10]] as [number, string?][]) {
  const times: number[] = [];
  for (let round = 0; round < 21; round++) times.push((await runWith(count)).ms);
  report({
    what: `${count.toLocaleString('en')} subtasks and their reduce, warm`,
    value: median(times),
    unit: 'ms',
    target,
  });
}
await engine.close();
