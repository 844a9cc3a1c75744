import * as z from 'zod';
import { launch, restart } from '../../control/launch.js';
import { FAILURE_ACTIONS } from '../../model/status.js';
import { operation } from '../operation.js';
import { runSummary, summariseRun } from '../views/run.js';

const launchOptions = {
  params: z.record(z.string(), z.json()).optional(),
  failureAction: z.enum(FAILURE_ACTIONS).optional(),
  disabled: z.array(z.string()).optional().describe('Jobs to skip'),
  inDoubt: z.enum(['rerun', 'succeeded']).optional().describe('On a restart, what became of work whose worker died'),
};

export const launchRun = operation({
  summary: 'Launch a flow, or restart its instance if that has failed',
  method: 'post',
  path: '/runs',
  role: 'operator',
  input: z.strictObject({ project: z.string(), flow: z.string(), ...launchOptions }),
  output: runSummary,
  // The run says who launched it. What they chose for work in doubt needs a record of its own.
  audit: ({ inDoubt }, run) => inDoubt !== undefined && { action: 'runs.restart', run: run.id },
  handle: async (services, request, actor) => summariseRun(await launch(services, { ...request, by: actor.name })),
});

export const restartRun = operation({
  summary: "Restart a run's instance from where it failed, on the newest code",
  method: 'post',
  path: '/runs/{run}/restart',
  role: 'operator',
  input: z.strictObject({ run: z.string(), ...launchOptions }),
  output: runSummary,
  handle: async (services, { run, ...request }, actor) =>
    summariseRun(await restart(services, run, { ...request, by: actor.name })),
});
