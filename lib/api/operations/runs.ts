import pMap from 'p-map';
import * as z from 'zod';
import { awaitEnd } from '../../control/await-end.js';
import { invalid } from '../../model/errors.js';
import { readPass } from '../../runtime/pass.js';
import { listRuns as readRuns } from '../../store/runs.js';
import { flag, operation, pageOf, paging, wholeNumber } from '../operation.js';
import { type JobView, jobView, OutputBudget, viewJobs } from '../views/job.js';
import { runView, summariseRun, viewRun } from '../views/run.js';

/** An HTTP API gives up on a request after 30 s. */
const LONGEST_WAIT_MS = 20_000;
const RUNS_AT_ONCE = 16;

export const showRun = operation({
  summary: 'A run and its jobs',
  method: 'get',
  path: '/runs/{run}',
  role: 'viewer',
  input: z.strictObject({
    run: z.string(),
    wait: wholeNumber.max(LONGEST_WAIT_MS).default(0).describe('Milliseconds to wait for the run to end'),
  }),
  output: runView,
  handle: async (services, { run, wait }) => viewRun(services, await awaitEnd(services, run, wait)),
});

export const showJob = operation({
  summary: 'One job of a run, with its whole output',
  method: 'get',
  path: '/runs/{run}/job',
  role: 'viewer',
  input: z.strictObject({ run: z.string(), job: z.string() }),
  output: jobView,
  async handle(services, { run, job }) {
    const pass = await readPass(services, run);
    return Object.values(await viewJobs(pass, new OutputBudget(), [pass.graph.named(job)]))[0] as JobView;
  },
});

export const listRuns = operation({
  summary: 'Runs, newest first',
  method: 'get',
  path: '/runs',
  role: 'viewer',
  input: z.strictObject({
    project: z.string().optional(),
    flow: z.string().optional(),
    jobs: flag.default(false).describe("Include each run's jobs"),
    ...paging(20, 200),
  }),
  output: pageOf(runView.partial({ jobs: true })),
  async handle(services, { jobs, ...filter }) {
    if (filter.flow !== undefined && filter.project === undefined)
      throw invalid('To list the runs of a flow, name its project too.', 'project');
    const { items, cursor = null } = await readRuns(services.store, filter);
    const budget = new OutputBudget();
    return {
      items: jobs
        ? await pMap(items, (run) => viewRun(services, run, budget), { concurrency: RUNS_AT_ONCE })
        : items.map(summariseRun),
      cursor,
    };
  },
});
