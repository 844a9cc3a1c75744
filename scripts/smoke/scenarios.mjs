import { deepStrictEqual } from 'node:assert';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const RUN_DID_NOT_SUCCEED = 1;

const statusesOf = (run) => ({
  run: run.status,
  ...Object.fromEntries(Object.entries(run.jobs).map(([name, { status }]) => [name, status])),
});

const CROSSED = { run: 'FAILED', breaks: 'FAILED', afterBreaks: 'CANCELLED', both: 'CANCELLED', cleanUp: 'SUCCEEDED' };
const FAILURE_ACTIONS = {
  finishCurrent: { ...CROSSED, slow: 'SUCCEEDED', afterSlow: 'CANCELLED' },
  finishPossible: { ...CROSSED, slow: 'SUCCEEDED', afterSlow: 'SUCCEEDED' },
  cancelImmediately: { ...CROSSED, slow: 'KILLED', afterSlow: 'CANCELLED' },
};

/**
 * Runs the scenarios on the server at `url` through the command line, in two projects that it deletes afterwards.
 * It throws at the first wrong result, and otherwise returns each scenario's statuses.
 */
export async function runScenarios({ url, token, onPassed = () => {} }) {
  const env = { ...process.env, MILLRACE_URL: url, MILLRACE_TOKEN: token };
  async function millrace(...args) {
    const call = promisify(execFile)(process.execPath, ['dist/millrace.js', ...args, '--json'], { cwd: ROOT, env });
    const { stdout } = await call.catch((error) =>
      error.code === RUN_DID_NOT_SUCCEED && error.stdout.includes('"jobs"') ? error : Promise.reject(error),
    );
    return JSON.parse(stdout);
  }
  const results = {};
  function check(name, run, expected) {
    results[name] = statusesOf(run);
    deepStrictEqual({ [run.id]: results[name] }, { [run.id]: expected });
    onPassed(name, run);
  }

  const name = `smoke-${Date.now().toString(36)}`;
  const bank = `${name}-bank`;
  await millrace('deploy', 'examples/bank', '--project', bank);
  await millrace('deploy', 'scripts/smoke/flows.ts', '--project', name);
  const viewer = await millrace('token', 'create', name, '--role', 'viewer', '--expires-in', '15m');

  const settled = await millrace('launch', bank, 'settle', '--param', 'date=2027-01-04');
  deepStrictEqual(settled.jobs.charge.output, { accounts: 120, totalCents: 180_000 });
  check('bank', settled, { run: 'SUCCEEDED', tariff: 'SUCCEEDED', charge: 'SUCCEEDED', report: 'SUCCEEDED' });

  for (const [action, expected] of Object.entries(FAILURE_ACTIONS)) {
    const params = [`url=${url}`, `token=${viewer.token}`, `until=${expected.slow === 'KILLED' ? 'never' : 'FAILED'}`];
    const options = ['--failure-action', action, ...params.flatMap((param) => ['--param', param])];
    check(action, await millrace('launch', name, 'crossed', ...options), expected);
  }

  const broken = await millrace('launch', name, 'mended');
  check('before the restart', broken, { run: 'FAILED', make: 'SUCCEEDED', use: 'FAILED', print: 'CANCELLED' });
  const restarted = await millrace('restart', broken.id, '--param', 'fixed=yes');
  // The file names the run that wrote it, so this shows that it was kept and its job not repeated.
  deepStrictEqual([restarted.instance.run, restarted.jobs.use.output], [2, broken.id]);
  check('restart', restarted, { run: 'SUCCEEDED', make: 'SUCCEEDED', use: 'SUCCEEDED', print: 'SUCCEEDED' });

  await millrace('token', 'revoke', name);
  for (const project of [bank, name]) await millrace('projects', 'delete', project);
  return results;
}
