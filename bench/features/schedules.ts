import { setTimeout } from 'node:timers/promises';
import { listSchedules } from '../../lib/api/operations/index.js';
import { startServer } from '../../lib/local/server.js';
import type { JobRecord } from '../../lib/model/records.js';
import type { Store } from '../../lib/ports/store.js';
import { jobKey } from '../../lib/store/jobs.js';
import { ordinal } from '../../lib/store/keys.js';
import { listRuns } from '../../lib/store/runs.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { engineWith, report, timed } from '../support.js';

const SCHEDULES = Number(process.env.BENCH_SCHEDULES ?? 10_000);
const PER_FLOW = 100;
const WATCH_MS = 20_000;

/** Flows of one job, which returns how long after its scheduled time its code began. */
function project(count: number, timing: string): string {
  const flows = Array.from({ length: Math.ceil(count / PER_FLOW) }, (_, n) => `export const f${n} = make(${n});`);
  return `import { flow } from 'millrace';
    function make(n) {
      const f = flow('f' + n);
      f.job('a', { run: (ctx) => Date.now() - new Date(ctx.scheduledTime).getTime() });
      for (let i = n * ${PER_FLOW}; i < Math.min((n + 1) * ${PER_FLOW}, ${count}); i++)
        f.schedule('s' + i, { ${timing}, timezone: 'America/New_York', overlap: 'allow', catchUp: 'all' });
      return f;
    }
    ${flows.join('\n')}`;
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] as number;
}

async function idleSweep(count: number): Promise<void> {
  let engine!: Awaited<ReturnType<typeof engineWith>>;
  const deployMs = await timed(async () => {
    engine = await engineWith(project(count, "cron: '0 0 2 1 1 ? 2199'"));
  });
  const { store } = engine.services;
  let reads = 0;
  const counted = new Proxy(store, {
    get:
      (target, method: keyof Store) =>
      async (...input: unknown[]) => {
        const result = await Reflect.apply(target[method], target, input);
        reads += 1 + (result?.items?.length ?? result?.length ?? 0);
        return result;
      },
  });
  await sweep({ ...engine.services, store: counted });
  report({ what: `idle sweep, ${count} schedules`, value: reads, unit: 'calls and items read', target: 'as with 10' });
  report({ what: `load and deploy ${count} schedules`, value: deployMs, unit: 'ms' });
  const listMs = await timed(() => engine.call(listSchedules, {}));
  report({ what: `first page of ${count} schedules`, value: listMs, unit: 'ms' });
  await engine.close();
}

/** Serves the schedules, and reports on the fires that are due in `[from, to)`. */
async function lateness(what: string, count: number, timing: string, from: number, to: number, target?: string) {
  const engine = await engineWith(project(count, timing));
  const { store } = engine.services;
  if (Date.now() > from) throw new Error('The deploy took so long that the first fires are already due');
  const server = await startServer(engine.services, { port: 0, adminToken: 'bench' });
  await setTimeout(to - Date.now());
  const due = async () => (await store.query({ index: 'due', pk: '#due', below: ordinal(to, 15), limit: 1 })).items;
  while ((await due()).length > 0) await setTimeout(250);
  await server.close();
  const [launched, begun]: [number[], number[]] = [[], []];
  let cursor: string | undefined;
  do {
    const page = await listRuns(store, { cursor });
    for (const run of page.items.filter(({ scheduledTime }) => scheduledTime < to)) {
      launched.push(run.launchedAt - run.scheduledTime);
      begun.push(Number((await store.get<JobRecord>(jobKey(run.id, 0)))?.data.output));
    }
    cursor = page.cursor;
  } while (cursor !== undefined);
  if (begun.length === 0 || begun.some(Number.isNaN)) throw new Error('A fire did not run its job');
  const of = `${what}, ${launched.length} fires`;
  report({ what: `${of}: to the launch, p99`, value: percentile(launched, 0.99), unit: 'ms late', target });
  report({ what: `${of}: to the job's first line, median`, value: percentile(begun, 0.5), unit: 'ms late' });
  report({ what: `${of}: to the job's first line, p99`, value: percentile(begun, 0.99), unit: 'ms late', target });
  await engine.close();
}

function soon(ms: number): number {
  return Math.ceil((Date.now() + ms) / 1000) * 1000;
}

await idleSweep(10);
await idleSweep(SCHEDULES);

// Each schedule fires every 10 minutes, at a second of its own, so about 17 fire together in each second.
const from = soon(5000 + SCHEDULES);
const spread = `cron: (i % 60) + ' ' + (Math.floor(i / 60) % 10) + '/10 * * * ?', start: '${new Date(from).toISOString()}'`;
await lateness(`${SCHEDULES} schedules of 10 minutes`, SCHEDULES, spread, from, from + WATCH_MS, '250');

const burst = Math.min(1000, SCHEDULES);
const at = soon(5000);
await lateness(`${burst} schedules due at one instant`, burst, `at: '${new Date(at).toISOString()}'`, at, at + 1);
