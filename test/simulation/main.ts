import { parseArgs } from 'node:util';
import { messageOf } from '../../lib/model/errors.js';
import { SABOTAGES } from './sabotage.js';
import { takeOverTime } from './timeline.js';
import { FAULT_NAMES } from './weather.js';
import { type Breach, World } from './world.js';

const USAGE = `npm run simulate -- [--runs N] [--from SEED] [--breaches N] [--without SAFEGUARD] [--json]
npm run simulate -- --seed SEED [--without SAFEGUARD]    replays one seed, and prints all that happens
A SAFEGUARD is one of ${Object.keys(SABOTAGES).slice(1).join(', ')}.`;

const { values: options } = parseArgs({
  options: {
    runs: { type: 'string', default: '100000' },
    from: { type: 'string', default: '1' },
    breaches: { type: 'string', default: '1' },
    seed: { type: 'string' },
    without: { type: 'string', default: 'none' },
    json: { type: 'boolean' },
  },
});
const [runs, from, mostBreaches] = [options.runs, options.seed ?? options.from, options.breaches].map(Number);
const sabotage = SABOTAGES[options.without];
if (!sabotage || ![runs, from, mostBreaches].every((number) => Number.isSafeInteger(number) && number > 0)) {
  console.error(USAGE);
  process.exit(2);
}

const summary = {
  seeds: 0,
  runs: 0,
  effects: 0,
  events: 0,
  cpuSeconds: 0,
  ended: { SUCCEEDED: 0, FAILED: 0, KILLED: 0 },
  faults: Object.fromEntries(FAULT_NAMES.map((fault) => [fault, 0])),
  breaches: [] as (Breach & { seed: number })[],
};

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return Math.round((user + system) / 1e5) / 10;
}

let world: World;
const nextTurn = setImmediate;
takeOverTime(() => world.timeline);
// Stacks are dear, and would make what is stored depend on where the code lies.
Error.stackTraceLimit = 0;
process.on('unhandledRejection', (error) => world.broke('machinery', `Nothing handled: ${messageOf(error)}`));

do {
  const seed = from + summary.seeds++;
  world = new World(seed, {
    sabotage,
    onFault: (fault) => summary.faults[fault]++,
    say: options.seed ? console.log : undefined,
  });
  await world.play();
  // Node tells of unhandled rejections only now.
  await new Promise((resolve) => nextTurn(resolve));
  summary.runs += world.records.runs.size;
  summary.effects += world.witness.count;
  summary.events += world.timeline.events;
  for (const { ended } of world.records.runs.values()) if (ended) summary.ended[ended.status]++;
  if (world.breach) {
    summary.breaches.push({ seed, ...world.breach });
    const without = options.without === 'none' ? '' : ` --without ${options.without}`;
    console.error(`${world.breach.invariant}: ${world.breach.message}\n  npm run simulate -- --seed ${seed}${without}`);
  }
  if (summary.seeds % 500 === 0) console.error(`${summary.runs} runs in ${cpuSeconds()} s of CPU so far`);
} while (!options.seed && summary.runs < runs && summary.breaches.length < mostBreaches);

summary.cpuSeconds = cpuSeconds();
const faults = Object.values(summary.faults).reduce((sum, count) => sum + count);
if (options.json) console.log(JSON.stringify(summary));
else
  console.error(
    `${summary.runs} runs from ${summary.seeds} seeds, with ${summary.effects} pieces of work and ${faults} faults, ` +
      `in ${summary.cpuSeconds} s of CPU. Broken invariants: ${summary.breaches.length}.`,
  );
process.exitCode = summary.breaches.length > 0 ? 1 : 0;
