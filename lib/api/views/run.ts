import * as z from 'zod';
import { type RunRecord, runStatus } from '../../model/records.js';
import { FAILURE_ACTIONS, RUN_STATUSES } from '../../model/status.js';
import { executionUrl } from '../../ports/aws/names.js';
import type { Services } from '../../runtime/services.js';
import { decisionView, isoTime, time, viewDecision } from './common.js';
import { costView, estimateCost } from './cost.js';
import { jobView, OutputBudget, viewJobs } from './job.js';

export const runSummary = z.object({
  id: z.string(),
  project: z.string(),
  flow: z.string(),
  version: z.int(),
  status: z.enum(RUN_STATUSES),
  instance: z.object({ key: z.string(), run: z.int() }),
  restartOf: z.string().nullable().describe("The instance's run before this one"),
  notes: z.array(z.string()).describe('On a restart, what to know of the work that is kept or repeated'),
  abandoned: decisionView.nullable(),
  params: z.record(z.string(), z.unknown()),
  failureAction: z.enum(FAILURE_ACTIONS),
  disabled: z.array(z.string()),
  scheduledTime: time,
  launchedAt: time,
  launchedBy: z.string(),
  startedAt: time.nullable(),
  endedAt: time.nullable(),
  executionUrl: z.string().nullable().describe('On AWS, its execution in the Step Functions console'),
});

export const runView = runSummary.extend({ jobs: z.record(z.string(), jobView), cost: costView });

export type RunSummary = z.infer<typeof runSummary>;
export type RunView = z.infer<typeof runView>;

export function summariseRun(run: RunRecord): RunSummary {
  const { id, project, flow, version, instance, params, failureAction, disabled, launchedBy } = run;
  return {
    id,
    project,
    flow,
    version,
    status: runStatus(run),
    instance,
    restartOf: run.restartOf ?? null,
    notes: run.notes ?? [],
    abandoned: viewDecision(run.abandoned),
    params,
    failureAction,
    disabled,
    scheduledTime: isoTime(run.scheduledTime),
    launchedAt: isoTime(run.launchedAt),
    launchedBy,
    startedAt: isoTime(run.startedAt),
    endedAt: isoTime(run.ended?.at),
    executionUrl: executionUrl(run.pass.execution),
  };
}

export async function viewRun(services: Services, run: RunRecord, budget = new OutputBudget()): Promise<RunView> {
  const graph = await services.flows.get(run);
  const jobs = await viewJobs({ services, run, graph }, budget);
  return { ...summariseRun(run), jobs, cost: estimateCost(run, graph, jobs, services.clock.now()) };
}
