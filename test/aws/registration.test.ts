import { CreateStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, test } from 'vitest';
import { awaitRegistration, submitRegistration } from '../../lib/deploy/registrations.js';
import { MachineRegistry } from '../../lib/ports/aws/machine-registry.js';
import { StepFunctions } from '../../lib/ports/aws/step-functions.js';
import { zipBundle } from '../../lib/project/load.js';
import { findProject } from '../../lib/store/projects.js';
import { openEngine } from '../support/engine.js';
import { jobsOf } from '../support/graphs.js';

const REQUEST_MS = 29_000;

test('200 flows register at one machine a second, in requests that API Gateway would allow, past a throttle', async () => {
  // Time passes only while something waits.
  let now = Date.now();
  const clock = {
    now: () => now,
    after(ms, callback) {
      const at = now + ms;
      const timer = setImmediate(() => {
        now = Math.max(now, at);
        callback();
      });
      return () => clearImmediate(timer);
    },
  };
  const client = new SFNClient();
  const created = new Map<string, number>();
  let calls = 0;
  mockClient(client)
    .on(CreateStateMachineCommand)
    .callsFake(({ name }) => {
      if (++calls === 50) throw Object.assign(new Error('Rate exceeded'), { name: 'ThrottlingException' });
      created.set(name, now);
    });
  const engine = openEngine();
  const { store } = engine.services;
  const settings = { name: 'Test', machineRole: 'role', runner: 'arn:aws:lambda:us-east-1:1:function:runner' };
  const machines = new StepFunctions(
    client,
    new MachineRegistry(client, { store, clock }, settings),
    clock,
    settings.runner,
  );
  const services = { ...engine.services, clock, machines };
  const flows = Array.from({ length: 200 }, (_, at) => ({ name: `flow ${at}`, jobs: jobsOf(['a>b']) }));

  async function register() {
    const { id } = await submitRegistration(services, {
      name: 'many',
      manifest: { flows },
      bundle: zipBundle({}),
      by: 'tester',
    });
    for (;;) {
      const asked = now;
      const { ended } = await awaitRegistration(services, 'many', id, 15_000);
      expect(now - asked).toBeLessThan(REQUEST_MS);
      if (ended) return ended;
      if (created.size < flows.length) expect(await findProject(store, 'many')).toBeUndefined();
    }
  }

  const began = now;
  expect(await register()).toEqual({ version: 1 });
  expect(engine.faults.splice(0)).toMatchObject([{ name: 'ThrottlingException' }]);
  expect(created.size).toBe(200);
  expect([...created.values()].filter((at, nth) => at - began < nth * 1000)).toEqual([]);

  const before = calls;
  expect([await register(), calls]).toEqual([{ version: 1 }, before]);
});
