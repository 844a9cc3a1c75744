import { launchRun, showFanOut } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import type { Item } from '../../lib/ports/store.js';
import { engineWith, report, timed } from '../support.js';

/*
 * What a million labelled no-op subtasks would cost on AWS. It counts the local engine's requests, with S3's threshold
 * for blobs, and prices them as us-east-1 lists them. Nothing here runs on AWS.
 */
const COUNT = Number(process.env.SUBTASKS ?? 1_000_000);
const WORKERS = 4;
const PER_MILLION = { writeUnits: 0.625, readUnits: 0.125, puts: 5, gets: 0.4, transitions: 25 };
const PER_GB_SECOND = 0.0000166667;

/** Assumed: what each request adds to a function's time, and how much slower its 1 GiB share of a core is. */
const [STORE_MS, BLOB_MS, SLOWDOWN] = [15, 50, 2];

/** Begin, Jobs, the job, its Map, its workers, its reduce and End. */
const TRANSITIONS = 6 + WORKERS;

const engine = await engineWith(`
  import { flow } from 'millrace';
  export const f = flow('f');
  f.fanOut('each', {
    workers: ${WORKERS},
    split: function* () { for (let n = 0; n < ${COUNT}; n++) yield { account: 'ACC-' + n, name: 'Holder ' + n }; },
    id: (row) => row.account,
    labels: (row) => ({ holder: row.name }),
    each: async () => 1500,
    reduce: async (results) => { let total = 0; for await (const { result } of results) total += result; return total; },
  });`);

const used = { writeUnits: 0, readUnits: 0, puts: 0, gets: 0, transitions: TRANSITIONS };
let waitedMs = 0;
const units = (value: unknown, bytes: number): number =>
  Math.ceil(Buffer.byteLength(JSON.stringify(value ?? 0)) / bytes);

function meter<Port, Name extends keyof Port>(
  port: Port,
  name: Name,
  ms: number,
  count: (argument: never, answer: never) => void,
): void {
  const original = (port[name] as (...args: unknown[]) => Promise<unknown>).bind(port);
  port[name] = (async (...args: unknown[]) => {
    const answer = await original(...args);
    waitedMs += ms;
    count(args[0] as never, answer as never);
    return answer;
  }) as Port[Name];
}

const { store, blobs } = engine.services;
const written = (writes: unknown[], times: number): void => {
  for (const write of writes) used.writeUnits += times * units(write, 1024);
};
const read = (items: unknown[]): void => {
  for (const item of items) used.readUnits += units(item, 4096);
};
Object.assign(blobs, { worthFromBytes: 8 * 1024 });
meter(store, 'write', STORE_MS, (writes: unknown[]) => written(writes, writes.length > 1 ? 2 : 1));
meter(store, 'writeMany', STORE_MS, (writes: unknown[]) => written(writes, 1));
meter(store, 'get', STORE_MS, (_, item: Item<unknown>) => read([item]));
meter(store, 'getMany', STORE_MS, (_, items: Item<unknown>[]) => read(items));
meter(store, 'query', STORE_MS, (_, page: object) => read([page]));
meter(blobs, 'put', BLOB_MS, () => used.puts++);
meter(blobs, 'get', BLOB_MS, () => used.gets++);

const { id: run } = await engine.call(launchRun, { project: 'bench', flow: 'f' });
const ms = await timed(() => awaitEnd(engine.services, run));
const { counts } = await engine.call(showFanOut, { run, job: 'each' });
if (counts.succeeded !== COUNT) throw new Error(`The job ended with ${JSON.stringify(counts)}`);

const requests = Object.entries(PER_MILLION).reduce(
  (sum, [name, price]) => sum + (used[name as keyof typeof used] * price) / 1e6,
  0,
);
// As if every worker were busy from the first moment to the last, and no two requests overlapped.
const functions = ((ms * WORKERS * SLOWDOWN + waitedMs) / 1000) * PER_GB_SECOND;
const what = `${COUNT.toLocaleString('en')} labelled subtasks at AWS list prices`;
report({ what: `${what}, requests`, value: requests, unit: 'USD' });
report({
  what: `${what}, with an estimate of Lambda's time`,
  value: requests + functions,
  unit: 'USD',
  target: '0.25 a million',
});
await engine.close();
