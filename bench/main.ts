import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { race } from './race.js';
import type { Figure } from './support.js';

/*
 * npm run bench                                  Millrace beside BullMQ
 * npm run bench -- --peers bullmq,dbos,temporal  beside more peers
 * npm run bench -- features                      every file of bench/features; or name some
 */
const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { json: { type: 'boolean' }, peers: { type: 'string', default: 'bullmq' } },
});

/** Each has a process of its own, so that its memory is its own. */
function measureFeature(name: string): Figure[] {
  const lines = execFileSync(process.execPath, [`.millrace-bench/features/${name}.js`], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

if (positionals.length === 0) {
  const result = await race(values.peers.split(','));
  if (values.json) console.log(JSON.stringify(result));
  else console.table({ unit: result.units, ...result.figures, 'our lead': result.lead });
}

const everyFeature = readdirSync('bench/features')
  .filter((file) => file.endsWith('.ts'))
  .map((file) => basename(file, '.ts'));
for (const name of positionals.includes('features') ? everyFeature : positionals) {
  for (const figure of measureFeature(name)) {
    const { what, value, unit, target } = figure;
    console.log(
      values.json
        ? JSON.stringify({ name, ...figure })
        : `${name}: ${what}: ${value} ${unit}${target ? ` (target: ${target})` : ''}`,
    );
  }
}
