import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listJobExecutions, markJobSucceeded, restartRun } from '../../lib/api/operations/index.js';
import { RACED_FLOW, raceLaunchesAndRestarts } from '../restart/races.js';
import { folderWith } from '../support/files.js';
import { motoEngineWith } from './support/engine.js';
import { motoForFile } from './support/moto.js';

const moto = motoForFile();

test('fifty launches of one instance at once give one run, and so do fifty restarts', async () => {
  const ledger = join(folderWith(), 'ledger');
  const runs = await raceLaunchesAndRestarts(await motoEngineWith(moto, RACED_FLOW), ledger);
  expect(readFileSync(ledger, 'utf8')).toBe(runs);
});

test('a restart on another machine has the outputs and files of the jobs before', async () => {
  const source = (more: string) => `
    export const f = flow('f');
    ${more}
    f.job('mount', { allowStartIfComplete: true, run: (ctx) => ctx.run });
    const fetch = f.job('fetch', { after: ['mount'], run: (ctx) => { fs.writeFileSync(ctx.workspace + '/rows', 'rows'); return ctx.run; } });
    const send = f.job('send', { after: { fetch }, run() { throw new Error('closed'); } });
    f.job('report', { after: { fetch, send }, run: (ctx) => ({ ...ctx.inputs, file: fs.readFileSync(ctx.workspace + '/rows', 'utf8') }) });`;
  const engine = await motoEngineWith(moto, source(''));
  const one = await engine.run('f');
  await engine.call(markJobSucceeded, { run: one.id, job: 'send', output: 'by hand' });
  await engine.register(source("f.job('added', { run() {} });"));
  const two = await engine.ended((await engine.call(restartRun, { run: one.id })).id);
  expect(two.jobs).toMatchObject({
    mount: { output: two.id },
    report: { output: { fetch: one.id, send: 'by hand', file: 'rows' } },
  });
  expect((await engine.call(listJobExecutions, { run: one.id, job: 'fetch' })).items).toHaveLength(2);
});
