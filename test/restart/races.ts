import { expect } from 'vitest';
import { launchRun, listInstanceRuns, restartRun } from '../../lib/api/operations/index.js';

export const RACED_FLOW = `
  export const night = flow('night', { identity: ['date'] });
  night.job('charge', { run: (ctx) => { fs.appendFileSync(ctx.params.ledger, ctx.run + '\\n'); throw new Error('closed'); } });`;

/** Fifty calls at once must give one run, which each refusal names. */
async function oneWinner(engine, call: () => Promise<{ id: string }>) {
  const results = await Promise.allSettled(Array.from({ length: 50 }, call));
  const won = results.flatMap((result) => (result.status === 'fulfilled' ? result.value.id : []));
  expect(won).toHaveLength(1);
  const refusals = results.flatMap((result) => (result.status === 'rejected' ? result.reason : []));
  for (const refusal of refusals) {
    expect(refusal).toMatchObject({ kind: 'conflict', details: { run: won[0] } });
    expect(refusal.message).toContain(won[0]);
  }
  await engine.ended(won[0]);
  return won[0];
}

/** The job fails at once, so a loser that came late could take the winner's run for one to restart. */
export async function raceLaunchesAndRestarts(engine, ledger: string) {
  const params = { date: '2027-01-04', ledger };
  const first = await oneWinner(engine, () => engine.call(launchRun, { project: 'test', flow: 'night', params }));
  const second = await oneWinner(engine, () => engine.call(restartRun, { run: first }));
  const { items } = await engine.call(listInstanceRuns, { run: first });
  expect(items.map(({ id }) => id)).toEqual([second, first]);
  return `${first}\n${second}\n`;
}
