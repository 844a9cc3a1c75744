import { rmSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { launchRun, listInstanceRuns, restartRun } from '../../lib/api/operations/index.js';

export const RACED_FLOW = `
  export const night = flow('night', { identity: ['date'] });
  night.job('charge', { async run({ params: { ledger }, run }) {
    fs.appendFileSync(ledger, run + '\\n');
    while (fs.existsSync(ledger + '.hold')) await new Promise((wake) => setTimeout(wake, 5));
    throw new Error('closed');
  } });`;

/** Fifty calls at once must give one run, which each refusal names. */
async function oneWinner(engine, hold: string, call: () => Promise<{ id: string }>) {
  writeFileSync(hold, '');
  const results = await Promise.allSettled(Array.from({ length: 50 }, call));
  const won = results.flatMap((result) => (result.status === 'fulfilled' ? result.value.id : []));
  expect(won).toHaveLength(1);
  const refusals = results.flatMap((result) => (result.status === 'rejected' ? result.reason : []));
  for (const refusal of refusals) {
    expect(refusal).toMatchObject({ kind: 'conflict', details: { run: won[0] } });
    expect(refusal.message).toContain(won[0]);
  }
  rmSync(hold);
  await engine.ended(won[0]);
  return won[0];
}

/** Returns what the ledger must then hold: the id of each run, once. */
export async function raceLaunchesAndRestarts(engine, ledger: string) {
  const params = { date: '2027-01-04', ledger };
  const first = await oneWinner(engine, `${ledger}.hold`, () =>
    engine.call(launchRun, { project: 'test', flow: 'night', params }),
  );
  const second = await oneWinner(engine, `${ledger}.hold`, () => engine.call(restartRun, { run: first }));
  const { items } = await engine.call(listInstanceRuns, { run: first });
  expect(items.map(({ id }) => id)).toEqual([second, first]);
  return `${first}\n${second}\n`;
}
