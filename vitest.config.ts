import { defineConfig } from 'vitest/config';

const SUITES = ['conformance', 'aws', 'browser', 'package'];

const INSTALLERS: Record<string, string> = {
  aws: 'test/aws/support/install.ts',
  browser: 'test/browser/support/install.ts',
};

/** No test may reach a real endpoint or the metadata address. A test that starts a server names its own port. */
const offline = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'testing',
  AWS_SECRET_ACCESS_KEY: 'testing',
  AWS_REGION: 'us-east-1',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
};

// Tests wait for events, so a timeout only ends a hang. It is long enough for a busy machine.
const common = { env: { ...offline, NO_COLOR: '1' }, testTimeout: 120_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          ...common,
          name: 'unit',
          unstubEnvs: true,
          restoreMocks: true,
          include: ['test/**/*.test.ts'],
          exclude: SUITES.map((suite) => `test/${suite}/**`),
        },
      },
      ...SUITES.map((name) => ({
        test: { ...common, name, include: [`test/${name}/**/*.test.ts`], globalSetup: INSTALLERS[name] ?? [] },
      })),
    ],
  },
});
