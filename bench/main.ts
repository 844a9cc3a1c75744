import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import type { Figure } from './support.js';

const { positionals } = parseArgs({ allowPositionals: true });
const features = readdirSync('bench/features').map((file) => basename(file, '.ts'));

// Each has a process of its own, so that its memory is its own.
for (const name of positionals.length > 0 ? positionals : features) {
  const lines = execFileSync(process.execPath, [`.millrace-bench/features/${name}.js`], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  for (const { what, value, unit, target } of lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as Figure)) {
    console.log(`${name}: ${what}: ${value} ${unit}${target ? ` (target: ${target})` : ''}`);
  }
}
