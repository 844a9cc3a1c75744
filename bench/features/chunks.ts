import { once } from 'node:events';
import { appendFileSync, createReadStream, createWriteStream, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { launchRun, restartRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { engineWith, peakMemoryMiB, report, scratchFolder, timed } from '../support.js';

const ROWS = Number(process.env.MILLRACE_BENCH_ROWS ?? 10_000_000);
const folder = scratchFolder();
const input = join(folder, 'in.csv');
const rows = `${ROWS.toLocaleString('en')} rows`;

writeFileSync(input, 'id,holder,amount,date\n');
for (let id = 1; id <= ROWS; ) {
  let text = '';
  for (const end = Math.min(id + 10_000, ROWS + 1); id < end; id++)
    text += `${id},${id % 10 ? 'Amber Bakery' : '"Müller, Söhne"'},${(id % 9973) / 4 - 100},2027-01-04\n`;
  appendFileSync(input, text);
}

/** Papa Parse at its quickest, a block of rows at a time, with no checks and nothing saved. */
async function bareStream(output: string): Promise<void> {
  const source = createReadStream(input, 'utf8');
  const sink = createWriteStream(output);
  let header = true;
  sink.on('drain', () => source.resume());
  Papa.parse<Record<string, string>>(source, {
    header: true,
    skipEmptyLines: true,
    chunk({ data }) {
      if (data.length === 0) return;
      const changed = data.map((row) => ({ ...row, holder: row.holder?.toUpperCase() }));
      if (!sink.write(`${Papa.unparse(changed, { header, newline: '\n' })}\n`)) source.pause();
      header = false;
    },
    complete: () => sink.end(),
  });
  await once(sink, 'close');
}

const engine = await engineWith(`
  import { flow, readCsv, writeCsv } from 'millrace';
  export const f = flow('f');
  f.chunks('copy', {
    read: (ctx) => readCsv(ctx.params.input),
    process: (row, ctx) => {
      if (row.id === ctx.params.failAt) throw new Error('stopped on purpose');
      return { ...row, holder: row.holder.toUpperCase() };
    },
    write: writeCsv((ctx) => ctx.params.output),
  });`);

async function ends(status: string, started: Promise<{ id: string }>): Promise<string> {
  const run = await awaitEnd(engine.services, (await started).id);
  if (run.ended?.status !== status) throw new Error(`The run ended as ${run.ended?.status}`);
  return run.id;
}

const params = { input, output: join(folder, 'out.csv'), failAt: '' };
const launch = (failAt: string): Promise<{ id: string }> =>
  engine.call(launchRun, { project: 'bench', flow: 'f', params: { ...params, failAt } });

const whole = await timed(() => ends('SUCCEEDED', launch('')));
const wholeBytes = statSync(params.output).size;
report({ what: `Chunk step, ${rows} from CSV to CSV`, value: (ROWS / whole) * 1000, unit: 'rows/s' });
report({ what: `Chunk step, ${rows}: peak memory`, value: peakMemoryMiB(), unit: 'MiB', target: 'under 300' });

const failed = await ends('FAILED', launch(String(Math.floor(ROWS * 0.9))));
const resumed = await timed(() => ends('SUCCEEDED', engine.call(restartRun, { run: failed, params })));
report({ what: 'Chunk step, resumed at 90%', value: (resumed / whole) * 100, unit: "% of the whole run's time" });
await engine.close();

const bare = await timed(() => bareStream(join(folder, 'bare.csv')));
if ([params.output, join(folder, 'bare.csv')].some((file) => statSync(file).size !== wholeBytes))
  throw new Error('The three outputs differ in size');
report({ what: `Bare stream, ${rows} from CSV to CSV`, value: (ROWS / bare) * 1000, unit: 'rows/s' });
report({
  what: 'Chunk step against the bare stream',
  value: (bare / whole) * 100,
  unit: '% of its rate',
  target: '70',
});
