import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { median, report, scratchFolder, timed } from '../support.js';

const ROUNDS = 7;
const folder = scratchFolder();
writeFileSync(
  join(folder, 'flows.ts'),
  `import { flow } from 'millrace';
  export const f = flow('f');
  for (const at of [0, 1, 2]) f.job('j' + at, { after: at ? ['j' + (at - 1)] : [], run: () => at });`,
);

async function measure(what: string, args: (round: number) => string[], target?: string): Promise<void> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++)
    times.push(
      await timed(() => execFileSync(process.execPath, [resolve('dist/millrace.js'), ...args(round)], { cwd: folder })),
    );
  report({ what, value: median(times), unit: 'ms', target });
}

await measure('millrace --help', () => ['--help'], '100');
await measure(
  'a flow of three jobs, with a new data folder',
  (round) => ['run', 'flows.ts', '--data', `data-${round}`],
  '500',
);
await measure('millrace runs', () => ['runs', '--data', 'data-0']);
