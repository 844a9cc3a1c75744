// `npm start` settles the example bank's accounts. With arguments, it is the `millrace` command.
import { rmSync } from 'node:fs';

const DATA = '.millrace-demo';

if (process.argv.length === 2) {
  // A settled date is refused a second time, so each demonstration starts with no history.
  rmSync(DATA, { recursive: true, force: true });
  process.argv.push(
    'run',
    'examples/bank',
    'settle',
    '--param',
    `date=${new Date().toISOString().slice(0, 10)}`,
    '--data',
    DATA,
  );
}
await import('../dist/millrace.js');
