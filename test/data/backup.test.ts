import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { backUp, restore } from '../../lib/local/backup.js';
import { removeLeftovers, removeUnpacked } from '../../lib/local/leftovers.js';
import { exclusively } from '../../lib/retention/lock.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { REF, rig, scheduled } from '../schedules/rig.js';
import { cli } from '../support/cli.js';
import { engineWith, openEngine } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { jobsOf } from '../support/graphs.js';

test('a backup made by another process under load has every acknowledged run, with its files, and the tokens', async () => {
  const live = await engineWith(`
    export const f = flow('f');
    f.job('a', { run(ctx) { fs.writeFileSync(ctx.workspace + '/made', ctx.run); return ctx.run.padEnd(140_000); } });`);
  await live.call(api.createToken, { name: 'ci' });
  const [folder, first] = [folderWith(), await live.run('f')];
  const copying = cli(folder, 'backup', "monday's copy", '--data', live.data);
  let done = false;
  void copying.then(() => {
    done = true;
  });
  for (let runs = 0; !done && runs < 100; runs++) await live.run('f');
  expect(await copying).toMatchObject({ code: 0, stderr: '' });

  await restore(join(folder, "monday's copy"), join(folder, 'data'), 'tester');
  const copy = openEngine({ data: join(folder, 'data') });
  const ended = (await copy.call(api.listRuns, { status: ['SUCCEEDED'], limit: 200 })).items;
  expect(ended.at(-1).id).toBe(first.id);
  for (const { id } of ended) expect((await copy.show(id)).jobs.a.output.trim()).toBe(id);
  expect((await copy.call(api.listFiles, { run: first.id, job: 'a' })).items).toMatchObject([{ path: 'made' }]);
  expect((await copy.call(api.listTokens, {})).items).toMatchObject([{ name: 'ci' }]);
  expect((await copy.call(api.pruneHistory, {})).runs).toBe(0);
});

test('what has run since a backup does not run again by itself after a restore', async () => {
  const live = rig('2027-01-01T00:00Z');
  await live.deploy(scheduled({ cron: '0 0 2 ? * *' }, { jobs: jobsOf(['a', 'b']), maxParallel: 1 }));
  live.hooks.behave = () => 'hold';
  const run = await live.launch({ failureAction: 'finishPossible' });
  const [backup, data] = [join(folderWith(), 'backup'), folderWith()];
  await backUp(live.data, backup);
  expect(await restore(backup, data, 'tester')).toEqual({ runs: [run], schedules: [REF], backfills: [] });

  const copy = rig('2027-01-03T00:00Z', { data });
  await copy.settle();
  await copy.call(api.resumeSchedule, REF);
  await sweep(copy.services);
  expect([copy.calls, await copy.fires(), await copy.status(run)]).toEqual([[], [], 'KILLED']);
  const { id } = await copy.call(api.restartRun, { run, inDoubt: 'rerun' });
  expect((await copy.ended(id)).status).toBe('SUCCEEDED');
});

test('a backup overwrites nothing, leaves nothing when refused, and holds retention off', async () => {
  const { data, services, call } = openEngine();
  const taken = folderWith({ mine: 'x' });
  await expect(backUp(data, taken)).rejects.toThrow('is not empty');
  await expect(backUp(data, join(data, 'workspaces', 'copy'))).rejects.toThrow('lies inside');
  await expect(restore(taken, join(taken, 'new'), 'tester')).rejects.toThrow('not a data folder');
  expect([readdirSync(taken), readdirSync(join(data, 'workspaces'))]).toEqual([['mine'], []]);
  await exclusively(services, 60_000, () => expect(call(api.pruneHistory, {})).rejects.toThrow('A backup'));
});

test("dead processes' files go, and a live one's stay", async () => {
  const { data, services, run } = await engineWith("export const f = flow('f'); f.job('a', { run() {} });");
  await run('f');
  const folders = ['processes', 'blobs/#drafts', 'cache/test'].map((folder) => join(data, folder));
  const contents = () => folders.map((folder) => readdirSync(folder));
  writeFileSync(join(data, 'blobs/#drafts/being-written'), '');
  const before = contents();
  mkdirSync(join(data, 'cache/test/of0a0removed0bundle'));
  const stale = ['processes/1-dead', 'blobs/#drafts/left', 'cache/test/abc-Xy12'];
  for (const file of stale) writeFileSync(join(data, file), '');
  for (const file of [...stale, `processes/${services.presence.id}`]) utimesSync(join(data, file), 0, 0);
  await removeLeftovers(services, data);
  await removeUnpacked(services, data);
  expect(contents()).toEqual(before);
});
