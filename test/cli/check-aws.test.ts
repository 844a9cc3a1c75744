import { expect, test } from 'vitest';
import { lambdaProblems } from '../../lib/aws/lambda-fit.js';
import { cli } from '../support/cli.js';
import { folderWith, IMPORTS } from '../support/files.js';

const messagesFor = (job, runner?) =>
  lambdaProblems({ flows: [{ name: 'f', jobs: [{ name: 'j', after: [], ...job }] }] }, runner).map(
    ({ message }) => message,
  );
const script = (text: string) => ({ kind: 'command', line: { argv: ['sh', '-c', text] } });

test.each([
  [{ kind: 'command', line: { argv: ['/usr/bin/python3.11', 'a.py'] } }, 'calls python3.11'],
  [script('cd out && TZ=UTC java -jar a.jar | gzip > b'), 'calls java, gzip'],
  [{ kind: 'azkaban', type: 'command', properties: { 'command.1': 'bash -c "echo; hive -f q"' } }, 'calls hive'],
  [{ kind: 'azkaban', type: 'javaprocess' }, 'is of type javaprocess'],
  [{ kind: 'job', timeout: 3_600_000 }, 'Lambda ends it after 15m'],
])('%j is named', (job, reason) => {
  expect(messagesFor(job)).toEqual([expect.stringContaining(reason)]);
  expect(messagesFor({ ...job, pool: 'big' })).toEqual([]);
});

test('what Lambda can run is not named', () => {
  const fine = [
    script('echo "run; python later" python && node a.js'),
    script('./bin/python a.py'),
    { kind: 'fanOut', timeout: 3_600_000 },
  ];
  expect(fine.flatMap((job) => messagesFor(job))).toEqual([]);
  expect(messagesFor(script('python a.py'), { hasLayers: true })).toEqual([]);
});

test('check --target aws gives the file and line, and exits with 2', async () => {
  const folder = folderWith({
    'flows.ts': `${IMPORTS}export const f = flow('f');\nf.command('a', { command: ['git', 'pull'] });`,
  });
  const { code, json } = await cli(folder, 'check', 'flows.ts', '--target', 'aws', '--json');
  expect([code, json().problems]).toMatchObject([2, [{ severity: 'error', file: 'flows.ts', line: 3 }]]);
});
