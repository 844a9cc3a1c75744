import { expect, test } from 'vitest';
import { restartRun } from '../../lib/api/operations/index.js';
import { formatUsd, priceOf } from '../../lib/model/prices.js';
import { flow } from '../../lib/sdk/index.js';
import { engineWith } from '../support/engine.js';
import { tested } from '../support/tested.js';

const FLOWS = `
  const run = () => {};
  export const chain = flow('chain');
  for (let n = 0, after = []; n < 10; n++) after = [chain.job('j' + n, { after, run })];
  export const crossed = flow('crossed');
  const [a, b] = [crossed.job('a', { run }), crossed.job('b', { run })];
  crossed.job('c', { after: [a], run });
  crossed.job('d', { after: [a, b], run });
  export const retried = flow('retried');
  retried.job('a', { retries: 3, retryDelay: 0, run: (ctx) => { if (ctx.attempt < 4) throw new Error('no'); } });
  export const fanned = flow('fanned');
  fanned.fanOut('each', { split: () => Array.from({ length: 40 }, (_, n) => n), each: run });
  export const broken = flow('broken');
  const first = broken.fanOut('first', { split: () => [1, 2, 3, 4], each: run });
  broken.job('last', { after: [first], run: () => { throw new Error('no'); } });`;

test('the estimate follows the transitions that a run really makes', async () => {
  const engine = await engineWith(FLOWS);
  let transitions = 0;
  engine.machines.engine.onTransition = () => transitions++;
  const check = async (name, running) => {
    // AWS also bills an execution's start and end.
    transitions = 2;
    const { cost } = await running();
    const ratio = (cost.usd - cost.computeUsd) / priceOf({ transitions });
    expect(ratio, name).toBeGreaterThan(0.95);
    expect(ratio, name).toBeLessThan(1.45);
  };
  for (const name of ['chain', 'crossed', 'retried', 'fanned']) await check(name, () => engine.run(name));
  const failed = await engine.run('broken');
  await check('a restart', async () => engine.ended((await engine.call(restartRun, { run: failed.id })).id));
});

test('a job pays for its time on Lambda, unless it has a pool', async () => {
  const costOf = async (options) => {
    const subject = flow('long');
    subject.job('a', { ...options, run: () => t.clock.sleep('1m') });
    const t = tested(subject);
    const run = await t.start();
    await t.clock.advance('1m');
    return (await t.finish(run)).cost;
  };
  const onLambda = await costOf({});
  expect(onLambda.computeUsd).toBeCloseTo(priceOf({ gbSeconds: 60 }), 5);
  expect(onLambda.usd).toBeGreaterThan(onLambda.computeUsd);
  expect((await costOf({ pool: 'java' })).computeUsd).toBe(0);
});

test('a fraction of a cent keeps its digits', () => {
  expect([0, 0.000221, 0.0149, 0.5, 1234.567].map(formatUsd)).toEqual([
    '$0.00',
    '$0.00022',
    '$0.015',
    '$0.50',
    '$1,234.57',
  ]);
});
