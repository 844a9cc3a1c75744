import { execFile } from 'node:child_process';
import { beforeAll, expect, test } from 'vitest';

function node(...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(process.execPath, args, { maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

/** The simulation takes over its process's timers, so it cannot run in this one. */
const simulate = (...args: string[]) => node('.millrace-simulation/main.js', ...args);

beforeAll(async () => expect(await node('scripts/simulate.mjs', '--runs', '1')).toMatchObject({ code: 0 }));

test('500 runs under every kind of fault break no invariant', async () => {
  const { code, stdout, stderr } = await simulate('--runs', '500', '--json');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const { runs, ended, faults } = JSON.parse(stdout);
  expect(runs).toBeGreaterThanOrEqual(500);
  expect(ended.SUCCEEDED + ended.FAILED + ended.KILLED).toBe(runs);
  const { releaseLost: _tooRare, ...common } = { ...faults, ...ended };
  expect(Object.keys(common).filter((name) => common[name] === 0)).toEqual([]);
});

test.each([
  ['attempt-check', ['final', 'once']],
  ['consistent-read', ['ends', 'order', 'once', 'final', 'counts']],
  ['fire-claim', ['fire', 'instance']],
])('without the %s it finds a breach, and its seed replays exactly', async (safeguard, invariants) => {
  const found = await simulate('--without', safeguard, '--runs', '3000', '--json');
  expect(found.code).toBe(1);
  const [{ seed, invariant, message }] = JSON.parse(found.stdout).breaches;
  expect(invariants).toContain(invariant);
  expect(found.stderr).toContain(`npm run simulate -- --seed ${seed} --without ${safeguard}`);

  const first = await simulate('--seed', `${seed}`, '--without', safeguard);
  expect(first.stdout).toContain(`BROKEN ${invariant}: ${message}`);
  expect((await simulate('--seed', `${seed}`, '--without', safeguard)).stdout).toBe(first.stdout);
});
