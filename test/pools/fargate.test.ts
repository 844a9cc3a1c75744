import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { DescribeServicesCommand, ECSClient, UpdateServiceCommand } from '@aws-sdk/client-ecs';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, onTestFinished, test } from 'vitest';
import { scaleFleets, wantedTasks } from '../../lib/aws/fleets.js';
import { TaskProtection } from '../../lib/aws/task-protection.js';
import { putPoolWorker } from '../../lib/store/pools.js';
import { startCli } from '../support/cli.js';
import { openEngine } from '../support/engine.js';
import { folderWith } from '../support/files.js';

const MINUTE = 60_000;
const now = Date.now();
const fleet = { pool: 'p', steady: false, cluster: 'c', service: 's', slots: 2, min: 0, max: 3 };
const idle = { ...fleet, name: 'w', onFargate: true, running: [], busyAt: now - 6 * MINUTE, expiresAt: now + MINUTE };
const busy = { ...idle, running: [{}, {}] };

test.each([
  ['nothing to do', [], 0, 0],
  ['a job and no worker', [], 1, 1],
  ['more jobs than the most workers can take', [], 99, 3],
  ['a busy worker and an empty queue', [busy, idle], 0, 1],
  ['a busy worker and a queue', [busy], 1, 2],
  ['a worker that has just ended a job', [{ ...idle, busyAt: now - MINUTE }], 2, 1],
  ['a lost worker', [{ ...busy, expiresAt: now }], 0, 0],
  ['a draining worker and a queue', [{ ...idle, running: [{}], draining: true }], 1, 2],
  ["room on the user's own host", [{ ...idle, onFargate: undefined }], 2, 0],
  ["the other queue's worker", [{ ...busy, steady: true }], 0, 0],
])('the tasks wanted with %s', (_, workers, waiting, wanted) => {
  expect(wantedTasks(fleet, workers, waiting, now)).toBe(wanted);
});

test('the sweep changes a service only when it has the wrong number of tasks', async () => {
  const { services } = openEngine();
  await services.store.write([putPoolWorker(busy)]);
  const client = new ECSClient();
  const ecs = mockClient(client);
  ecs.on(DescribeServicesCommand).resolves({ services: [{ desiredCount: 1 }] });
  for (const waiting of [0, 2])
    await scaleFleets({ ...services, queues: { count: async () => ({ waiting }) } }, client, [fleet]);
  expect(ecs.commandCalls(UpdateServiceCommand).map(({ args }) => args[0].input)).toEqual([
    { cluster: 'c', service: 's', desiredCount: 2 },
  ]);
});

test('a task is protected while it has work, and a refusal is not taken for protection', async () => {
  const asked = [];
  let refuses = true;
  const agent = createServer(async (request, response) => {
    const protection = await json(request);
    asked.push([`${request.method} ${request.url}`, protection.ProtectionEnabled]);
    response.end(JSON.stringify(refuses ? { failure: { Reason: 'DEPLOYMENT_BLOCKED' } } : { protection }));
  });
  await once(agent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void agent.close());
  let time = 0;
  const faults = [];
  const url = `http://127.0.0.1:${agent.address().port}`;
  const protection = new TaskProtection(url, { now: () => time }, (fault) => faults.push(fault));

  await expect(protection.hold()).rejects.toThrow('DEPLOYMENT_BLOCKED');
  refuses = false;
  await Promise.all([protection.hold(), protection.hold()]);
  time += 61 * MINUTE;
  await protection.hold();
  await Promise.all([protection.release(), protection.release()]);
  expect(asked).toEqual([true, true, true, false].map((enabled) => ['PUT /task-protection/v1/state', enabled]));
  expect(faults).toEqual([]);
});

test('a worker with no deployment says what it lacks', async () => {
  const env = { MILLRACE_NAME: 'batch', MILLRACE_TABLE: undefined, MILLRACE_BUCKET: undefined };
  expect(await startCli(folderWith(), ['worker', '--pool', 'tools'], env).done).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs MILLRACE_TABLE, MILLRACE_BUCKET'),
  });
});
