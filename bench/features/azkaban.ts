import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { submitZip } from '../../lib/api/azkaban/submit.js';
import { localClient } from '../../lib/api/client.js';
import { launchRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { awaitRegistration } from '../../lib/deploy/registrations.js';
import { openLocal } from '../../lib/local/engine.js';
import { zipBundle } from '../../lib/project/load.js';
import { median, report, scratchFolder, timed } from '../support.js';

const folder = scratchFolder();

function zipOf(count: number, text: (job: number) => string): Uint8Array {
  const files = Array.from({ length: count }, (_, job) => [`j${job}.job`, Buffer.from(text(job))]);
  return zipBundle(Object.fromEntries(files)).zip;
}

/** Azkaban's own large project is kept beside the checkout. Without it, one of the same size is made. */
function largeProject(): { path: string; name: string } {
  const shared = resolve(process.env.MILLRACE_SHARED_DATA ?? '../shared/data', 'azkaban/massive-flows.zip');
  if (existsSync(shared)) return { path: shared, name: 'massive-flows.zip (7,121 jobs, 185 flows)' };
  const path = join(folder, 'large.zip');
  writeFileSync(
    path,
    zipOf(7121, (job) => `type=command\ncommand=true\ndependencies=${job < 185 ? '' : `j${job - 185}`}`),
  );
  return { path, name: 'a generated zip (7,121 jobs, 185 flows)' };
}

const { path, name } = largeProject();
const times: number[] = [];
for (let round = 0; round < 3; round++)
  times.push(
    await timed(() => execFileSync(process.execPath, ['dist/millrace.js', 'compile', path], { maxBuffer: 2 ** 30 })),
  );
report({
  what: `millrace compile of ${name}, which checks it too`,
  value: median(times) / 1000,
  unit: 's',
  target: '5',
});

const engine = openLocal({ data: join(folder, 'data') });
const { services } = engine;

async function register(project: string, zip: Uint8Array): Promise<void> {
  const { id } = await submitZip(services, project, zip, 'bench');
  const { ended } = await awaitRegistration(services, project, id, 120_000);
  if (!ended || !('version' in ended)) throw new Error(`${project} was not registered`);
}

report({
  what: `registering ${name}`,
  value: (await timed(() => register('large', readFileSync(path)))) / 1000,
  unit: 's',
});

const JOBS = 100;
await register(
  'chain',
  zipOf(JOBS, (job) => `type=command\ncommand=true\ndependencies=${job ? `j${job - 1}` : ''}`),
);
const took = await timed(async () => {
  const { id } = await localClient(services).call(launchRun, { project: 'chain', flow: `j${JOBS - 1}` });
  const { ended } = await awaitEnd(services, id);
  if (ended?.status !== 'SUCCEEDED') throw new Error(`The run ended as ${ended?.status}`);
});
report({ what: `a chain of ${JOBS} Azkaban command jobs`, value: took / JOBS, unit: 'ms a job' });
await engine.close();
