import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startServing } from '../../test/faults/served.js';
import { median, report, scratchFolder } from '../support.js';

// The built server under a steady, mixed load on loopback. Its memory is read from /proc, so this needs Linux.
const MINUTES = Number(process.env.MINUTES ?? 10);
const PAUSE_MS = 50;
const PARTS = 10;

const folder = scratchFolder();
writeFileSync(
  join(folder, 'flows.ts'),
  `import { flow } from 'millrace';
  export const chain = flow('chain');
  const a = chain.job('a', { run(ctx) { ctx.log('x'.repeat(2000)); return { n: 1 }; } });
  chain.job('b', { after: { a }, run: (ctx) => ctx.inputs.a.n + 1 });
  chain.schedule('often', { cron: '* * * * * ?', overlap: 'allow' });
  export const failing = flow('failing');
  failing.job('a', { retries: 1, run() { throw new Error('as planned'); } });
  export const spread = flow('spread');
  spread.fanOut('each', { split: () => Array.from({ length: 100 }, (_, n) => n), each: (n) => n });
  export const copy = flow('copy');
  copy.chunks('rows', { read: () => Array.from({ length: 300 }, (_, n) => n), write() {}, size: 100 });
  export const command = flow('command');
  command.command('echo', { command: ['echo', 'hello'] });`,
);
const server = startServing([process.execPath, resolve('dist/millrace.js')], folder, ['flows.ts', '--project', 'p']);
process.on('exit', () => server.child.kill('SIGKILL'));

async function call(method: string, path: string, body?: object): Promise<{ id: string }> {
  const answer = await server.call(method, path, body);
  if (answer.status !== 200) throw new Error(`${path} answered ${answer.status}: ${answer.body.detail}`);
  return answer.body;
}

function residentMiB(): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))?.[1]) / 1024;
}

const flows = ['chain', 'chain', 'failing', 'chain', 'spread', 'chain', 'copy', 'chain', 'command', 'chain'];
const lists = ['/runs', '/overview', '/audit', '/schedules', '/runs?status=FAILED'];
const memory: number[] = [];
let runs = 0;
for (let part = 1; part <= PARTS; part++) {
  const samples: number[] = [];
  for (const end = Date.now() + (MINUTES * 60_000) / PARTS; Date.now() < end; runs++) {
    const { id } = await call('POST', '/runs', { project: 'p', flow: flows[runs % flows.length] });
    await call('GET', `/runs/${id}?wait=20`);
    if (runs % 4 === 0) await call('GET', lists[(runs / 4) % lists.length] as string);
    samples.push(residentMiB());
    await delay(PAUSE_MS);
  }
  memory.push(median(samples));
  report({ what: `the server's memory in part ${part} of ${PARTS}`, value: median(samples), unit: 'MiB' });
}
report({ what: `runs in ${MINUTES} minutes`, value: runs, unit: 'runs' });
const growth = median(memory.slice(-3)) - median(memory.slice(3, 6));
report({ what: 'growth from the middle to the end', value: growth, unit: 'MiB', target: 'about 0' });
server.child.kill();
await server.exited;
if (server.stderr()) throw new Error(server.stderr());
