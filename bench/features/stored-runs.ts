import pMap from 'p-map';
import { launchRun, listAudit, listFlows, listRuns, showOverview, showRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { runIdOf, sortableIds } from '../../lib/model/ids.js';
import type { RunRecord } from '../../lib/model/records.js';
import { ABSENT } from '../../lib/ports/store.js';
import { putRun } from '../../lib/store/runs.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { engineWith, median, report, timed } from '../support.js';

// Lists read headers alone, so the stored runs are copies of one real run's header. One in ten has failed.
const SIZES = [1000, Number(process.env.RUNS ?? 1_000_000)];
const BATCH = 2000;

const engine = await engineWith(`import { flow } from 'millrace';
  export const often = flow('often'); often.job('a', { run() {} });
  export const rare = flow('rare'); rare.job('a', { run() {} });`);
const { services, call } = engine;
const project = 'bench';
const rare = await awaitEnd(services, (await call(launchRun, { project, flow: 'rare' })).id);
const model = await awaitEnd(services, (await call(launchRun, { project, flow: 'often' })).id);
const newId = sortableIds(Date.now, Math.random);

function copy(n: number): RunRecord {
  const ended = { status: n % 10 === 0 ? 'FAILED' : 'SUCCEEDED', at: Date.now() } as const;
  return { ...model, id: runIdOf(project, newId()), ended };
}

let stored = 0;
for (const size of SIZES) {
  for (; stored < size; stored += Math.min(BATCH, size - stored)) {
    const runs = Array.from({ length: Math.min(BATCH, size - stored) }, (_, n) => copy(stored + n));
    await services.store.writeMany(runs.map((run) => putRun(run, ABSENT)));
  }
  const cursor = (await call(listRuns, { limit: 200 })).cursor as string;
  const lists = {
    runs: () => call(listRuns, {}),
    'a later page': () => call(listRuns, { cursor }),
    "a project's runs": () => call(listRuns, { project }),
    "a rare flow's runs": () => call(listRuns, { project, flow: 'rare' }),
    'failed runs': () => call(listRuns, { status: ['FAILED'], limit: 10 }),
    'unfinished runs': () => call(listRuns, { unfinished: true }),
    flows: () => call(listFlows, { project }),
    overview: () => call(showOverview, {}),
    audit: () => call(listAudit, {}),
    'the oldest run': () => call(showRun, { run: rare.id }),
    'a sweep': () => sweep(services),
  };
  for (const [name, list] of Object.entries(lists)) {
    const times = await pMap(Array(101).keys(), () => timed(list), { concurrency: 1 });
    report({ what: `${name}, with ${size} runs stored`, value: median(times), unit: 'ms' });
  }
}
await engine.close();
