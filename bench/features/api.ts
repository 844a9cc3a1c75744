import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import pMap from 'p-map';
import { median, report, scratchFolder, timed } from '../support.js';

// The built server in a process of its own, and one client on loopback. Every run has one job that does nothing.
const RUNS = Number(process.env.RUNS ?? 5000);
const BATCH = 500;
const CLIENTS = 32;
const token = 'bench';

const folder = scratchFolder();
const flows = (count: number): string => `import { flow } from 'millrace';
  ${Array.from({ length: count }, (_, n) => `export const f${n} = flow('f${n}'); f${n}.job('a', { run() {} });`).join('\n')}`;
writeFileSync(join(folder, 'one.ts'), flows(1));
writeFileSync(join(folder, 'many.ts'), flows(200));

const millrace = (...args: string[]) =>
  spawn(process.execPath, [join(process.cwd(), 'dist/millrace.js'), ...args], {
    cwd: folder,
    env: { ...process.env, MILLRACE_TOKEN: token },
    stdio: ['ignore', 'pipe', 'inherit'],
  });

const server = millrace('serve', 'one.ts', '--port', '0', '--json');
process.on('exit', () => server.kill());
const { url } = JSON.parse(String(await once(server.stdout, 'data')));
const agent = new Agent({ keepAlive: true });

async function call(path: string, body?: object, key?: string): Promise<{ items: unknown[] }> {
  const headers = { authorization: `Bearer ${token}`, ...(key && { 'idempotency-key': key }) };
  const sent = request(`${url}/api/v1${path}`, { agent, headers, method: body ? 'POST' : 'GET' });
  const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
  if (response.statusCode !== 200) throw new Error(`${path} answered ${response.statusCode}`);
  return json(response) as Promise<{ items: unknown[] }>;
}

async function perSecond(what: string, unit: string, each: number, send: (n: number) => Promise<unknown>) {
  const took = await timed(async () => {
    await pMap(Array(Math.ceil(RUNS / each)).keys(), send, { concurrency: each > 1 ? 1 : CLIENTS });
    while ((await call('/runs?unfinished=true&limit=1')).items.length > 0)
      await new Promise((go) => setTimeout(go, 20));
  });
  report({ what, value: (Math.ceil(RUNS / each) * each * 1000) / took, unit });
}

async function typical(what: string, times: number, work: () => Promise<unknown>): Promise<void> {
  report({ what, value: median(await pMap(Array(times).keys(), () => timed(work), { concurrency: 1 })), unit: 'ms' });
}

async function command(...args: string[]): Promise<void> {
  const child = millrace(...args, '--url', url);
  child.stdout.resume();
  if ((await once(child, 'exit'))[0] !== 0) throw new Error(`millrace ${args[0]} failed`);
}

const run = { project: 'one', flow: 'f0' };
await perSecond('whoami', 'requests/s', 1, () => call('/whoami'));
await perSecond('launched over HTTP and run to the end', 'runs/s', 1, () => call('/runs', run));
await perSecond('the same with an Idempotency-Key', 'runs/s', 1, (n) => call('/runs', run, `key-${n}`));
await perSecond(`the same in batches of ${BATCH}`, 'runs/s', BATCH, () =>
  call('/runs/batch', { runs: Array(BATCH).fill(run) }),
);
for (const path of ['/runs', '/runs?status=FAILED', '/overview', '/audit'])
  await typical(`GET ${path} with ${3 * RUNS} runs stored`, 51, () => call(path));
await typical('millrace runs --json --url', 5, () => command('runs', '--json'));
await typical('millrace deploy --url, 200 new flows', 1, () => command('deploy', 'many.ts'));
await typical('millrace deploy --url, the same again', 3, () => command('deploy', 'many.ts'));

agent.destroy();
server.kill();
await once(server, 'exit');
