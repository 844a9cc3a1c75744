import { execFileSync } from 'node:child_process';
import { toEnvironment } from '../../lib/aws/settings.js';
import { median, report } from '../support.js';

/* The part of a cold start that is ours: loading a function's bundle and making its clients. It calls nothing. */

const TRIALS = 9;
const names = ['name', 'table', 'tokenTable', 'bucket', 'machineRole'] as const;
const controlNames = ['scheduleGroup', 'schedulerRole', 'fireQueue', 'fireQueueUrl', 'deadLetterQueue'] as const;
const placeholders = Object.fromEntries([...names, ...controlNames].map((name) => [name, 'bench']));
const env = {
  ...toEnvironment({
    ...(placeholders as Record<(typeof names | typeof controlNames)[number], string>),
    runner: 'arn:aws:lambda:us-east-1:000000000000:function:bench',
  }),
  AWS_ACCESS_KEY_ID: 'bench',
  AWS_SECRET_ACCESS_KEY: 'bench',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_EC2_METADATA_DISABLED: 'true',
  NODE_NO_WARNINGS: '1',
};

for (const entry of ['runner', 'api']) {
  const script = `const start = performance.now(), before = process.cpuUsage();
    await import('./dist/lambda/dist/${entry}.js');
    const { user, system } = process.cpuUsage(before);
    console.log(JSON.stringify([performance.now() - start, (user + system) / 1000]));`;
  const trials = Array.from({ length: TRIALS }, (): [number, number] =>
    JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script], { env, encoding: 'utf8' })),
  );
  const target = entry === 'runner' ? { target: 'under 150' } : {};
  report({ what: `load the ${entry} function`, value: median(trials.map(([wall]) => wall)), unit: 'ms', ...target });
  report({ what: `load the ${entry} function, CPU`, value: median(trials.map(([, cpu]) => cpu)), unit: 'ms' });
}
