import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/files.js';
import { bareClone, SLOW, sh } from './support.js';

test('the CDK CLI synthesises the app in a bare clone', SLOW, async () => {
  const cdk = join(ROOT, 'node_modules/.bin/cdk');
  expect(await sh(await bareClone(), cdk, 'synth', '--no-notices')).toContain('AWS::StepFunctions::StateMachine');
});

test('npm test works as the first command on a bare clone', SLOW, async () => {
  expect(await sh(await bareClone(), 'npm', 'test', '--', 'test/cli/run.test.ts')).toMatch(/Test Files +1 passed/);
});
