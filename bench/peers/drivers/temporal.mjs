import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { measure } from './measure.mjs';
import { workloads } from './programs.mjs';

const { port, sizes } = JSON.parse(process.argv[2]);
const address = `127.0.0.1:${port}`;
const taskQueue = 'bench';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({
  connection,
  taskQueue,
  workflowsPath: fileURLToPath(new URL('./temporal-workflows.mjs', import.meta.url)),
  activities: { noop: async () => 1 },
  maxConcurrentActivityTaskExecutions: 500,
  maxConcurrentWorkflowTaskExecutions: 200,
  maxConcurrentActivityTaskPolls: 16,
  maxConcurrentWorkflowTaskPolls: 16,
});
const client = new Client({ connection: await Connection.connect({ address }) });

async function run(program, argument) {
  const workflowId = randomUUID();
  await client.workflow.execute(program, { taskQueue, workflowId, args: [argument] });
  return workflowId;
}

async function stepsOf(id) {
  const { events } = await client.workflow.getHandle(id).fetchHistory();
  return events.filter((event) => event.activityTaskCompletedEventAttributes).length;
}

await worker.runUntil(measure(sizes, workloads(sizes, run, stepsOf)));
await Promise.all([connection.close(), client.connection.close()]);
