import { DBOS } from '@dbos-inc/dbos-sdk';
import { measure } from './measure.mjs';
import { programs, workloads } from './programs.mjs';

const { port, sizes } = JSON.parse(process.argv[2]);
const step = DBOS.registerStep(async () => 1, { name: 'noop' });
const workflows = Object.fromEntries(
  Object.entries(programs(step)).map(([name, program]) => [name, DBOS.registerWorkflow(program, { name })]),
);

DBOS.setConfig({
  name: 'bench',
  systemDatabaseUrl: `postgresql://postgres@127.0.0.1:${port}/postgres`,
  runAdminServer: false,
  logLevel: 'error',
});
await DBOS.launch();

async function run(program, argument) {
  const handle = await DBOS.startWorkflow(workflows[program])(argument);
  await handle.getResult();
  return handle.workflowID;
}

await measure(
  sizes,
  workloads(sizes, run, async (id) => (await DBOS.listWorkflowSteps(id)).length),
);
await DBOS.shutdown();
