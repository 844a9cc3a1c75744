import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/cli.js';
import { engineWith } from '../support/engine.js';
import { folderWith, ROOT } from '../support/files.js';
import { sharedData } from './shared.js';

test('the example charges the 4,500 accounts of a real bank', async () => {
  const params = ['--param', 'date=2027-01-04', '--param', `file=${sharedData('bank/account.csv')}`];
  const run = (await cli(folderWith(), 'run', join(ROOT, 'examples/bank'), ...params, '--json')).json();
  expect(run.jobs.charge.output).toEqual({ accounts: 4500, totalCents: 6_750_000 });
});

test('a fan-out over its orders sums to 21,228,993.60', async () => {
  const engine = await engineWith(`
    export const f = flow('orders');
    f.fanOut('sum', {
      split: (ctx) => readCsv(ctx.params.file),
      each: (order) => Math.round(Number(order.amount) * 100),
      reduce: async (results) => { let cents = 0; for await (const { result } of results) cents += result; return cents; },
    });`);
  const { jobs } = await engine.run('orders', { params: { file: sharedData('bank/order.csv') } });
  expect(jobs.sum).toMatchObject({ output: 2_122_899_360, counts: { total: 6471 } });
});
