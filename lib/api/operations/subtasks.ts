import * as z from 'zod';
import { type EditRequest, editSubtasks } from '../../control/subtasks/edit.js';
import { type FanOut, readFanOut } from '../../control/subtasks/fan-out.js';
import { askForStack, readSubtask } from '../../control/subtasks/inspect.js';
import { type LabelFilter, searchSubtasks } from '../../control/subtasks/search.js';
import { invalid } from '../../model/errors.js';
import { SUBTASK_LIMITS } from '../../model/subtasks/limits.js';
import { SUBTASK_STATUSES } from '../../model/subtasks/marks.js';
import type { WorkerRecord } from '../../model/subtasks/records.js';
import { suggest } from '../../model/suggest.js';
import type { Services } from '../../runtime/services.js';
import { readLog } from '../../store/logs.js';
import { readWorkers } from '../../store/subtasks.js';
import { operation, pageOf, paging, wholeNumber } from '../operation.js';
import { subtaskCsv } from '../views/subtask-csv.js';
import {
  fanOutView,
  type SubtaskView,
  subtaskDetail,
  subtaskView,
  viewDetail,
  viewFanOut,
  viewSubtask,
  viewWorker,
  workerView,
} from '../views/subtasks.js';

const onJob = z.strictObject({ run: z.string(), job: z.string() });
const pair = z.string().regex(/^[^=]+=/, 'Write it as name=value');
const pairs = z.array(pair).max(SUBTASK_LIMITS.labelNames).optional();

const search = onJob.extend({
  status: z.enum(SUBTASK_STATUSES).optional(),
  code: z.string().optional().describe('Only those that failed with this error code'),
  id: z.string().optional(),
  label: pairs.describe('name=value; repeat for more, which must all match'),
  labelPrefix: pairs.describe('name=start, in upper or lower case'),
  ...paging(200, 10_000),
});

function labelFilters(given: z.infer<typeof pairs>, prefix: boolean, known: string[]): LabelFilter[] {
  return (given ?? []).map((text) => {
    const typed = text.slice(0, text.indexOf('='));
    const name = known.find((name) => name.normalize() === typed.normalize());
    // A slip in the name must not read as "this account is not there".
    if (name === undefined && known.length > 0)
      throw invalid(`No subtask has a label "${typed}". ${suggest(typed, known)}`, prefix ? 'labelPrefix' : 'label');
    return { name: name ?? typed, value: text.slice(typed.length + 1), prefix };
  });
}

async function list(
  fanOut: FanOut,
  { status, code, id, label, labelPrefix, limit, cursor }: z.output<typeof search>,
): Promise<{ items: SubtaskView[]; cursor: string | null }> {
  const { pass, sealed, ended } = fanOut;
  if (!sealed) return { items: [], cursor: null };
  const { labelNames } = sealed;
  const labels = [...labelFilters(label, false, labelNames), ...labelFilters(labelPrefix, true, labelNames)];
  const filter = { status, code, labels, ended, ids: id === undefined ? undefined : [id] };
  const page = await searchSubtasks(pass.services, sealed, filter, { limit, cursor });
  return { items: page.items.map((found) => viewSubtask(fanOut, found)), cursor: page.cursor ?? null };
}

async function workersOf({ pass, sealed }: FanOut): Promise<(WorkerRecord | undefined)[]> {
  return sealed ? readWorkers(pass.services.store, sealed) : [];
}

const reading = { method: 'get', role: 'viewer' } as const;

export const showFanOut = operation({
  ...reading,
  summary: "A fan-out's counts, rate, time left and errors",
  path: '/runs/{run}/fan-out',
  input: onJob,
  output: fanOutView,
  async handle(services, { run, job }) {
    const fanOut = await readFanOut(services, run, job);
    return viewFanOut(fanOut, await workersOf(fanOut));
  },
});

export const listSubtasks = operation({
  ...reading,
  summary: "A fan-out's subtasks, in the order of its list",
  path: '/runs/{run}/subtasks',
  input: search,
  output: pageOf(subtaskView),
  handle: async (services, input) => list(await readFanOut(services, input.run, input.job), input),
});

export const exportSubtasks = operation({
  ...reading,
  summary: "A piece of a fan-out's subtasks as CSV. Join the pieces to get the file",
  path: '/runs/{run}/subtasks/export',
  input: search.extend(paging(10_000, 10_000)),
  output: z.object({ text: z.string(), cursor: z.string().nullable() }),
  async handle(services, input) {
    const fanOut = await readFanOut(services, input.run, input.job);
    const { items, cursor } = await list(fanOut, input);
    return { text: await subtaskCsv(items, fanOut.sealed?.labelNames ?? [], input.cursor === undefined), cursor };
  },
});

export const showSubtask = operation({
  ...reading,
  summary: 'One subtask, with its item, its log and its attempts',
  path: '/runs/{run}/subtask',
  input: onJob.extend({ id: z.string() }),
  output: subtaskDetail,
  async handle(services, { run, job, id }) {
    const fanOut = await readFanOut(services, run, job);
    const { found, log } = await readSubtask(fanOut, id);
    return viewDetail(fanOut, found, log);
  },
});

export const listWorkers = operation({
  ...reading,
  summary: "A fan-out's workers, and the subtasks that each has in flight",
  path: '/runs/{run}/workers',
  input: onJob,
  output: z.object({ items: z.array(workerView) }),
  async handle(services, { run, job }) {
    const fanOut = await readFanOut(services, run, job);
    return { items: (await workersOf(fanOut)).map((record, worker) => viewWorker(fanOut, record, worker)) };
  },
});

export const showWorkerLog = operation({
  ...reading,
  summary: 'What a worker has printed outside any subtask',
  path: '/runs/{run}/workers/log',
  input: onJob.extend({ worker: wholeNumber, offset: wholeNumber.default(0) }),
  output: z.object({ text: z.string(), offset: z.int(), next: z.int() }),
  async handle(services, { run, job: name, worker, offset }) {
    const { node, job } = await readFanOut(services, run, name);
    const log = { run, job: node.index, attempt: job.attempts, part: `worker-${worker}` };
    return readLog(services, log, offset, 512 * 1024);
  },
});

export const showWorkerStack = operation({
  summary: "What a worker's thread is doing at this moment",
  method: 'post',
  path: '/runs/{run}/workers/stack',
  role: 'operator',
  audit: false,
  input: onJob.extend({ worker: wholeNumber }),
  output: z.object({ worker: z.int(), stack: z.string() }),
  async handle(services, { run, job, worker }) {
    return { worker, stack: await askForStack(await readFanOut(services, run, job), worker) };
  },
});

const ids = z.array(z.string()).min(1).max(1000);
const change = onJob.extend({ ids, preview: z.boolean().optional().describe('Say what it would do, and do nothing') });

const changing = {
  method: 'post',
  role: 'operator',
  audit: (input: { preview?: boolean | undefined }) => !input.preview && {},
  output: z.object({
    subtasks: z.int(),
    ids: z.array(z.string()).describe('The first hundred'),
    jobs: z.array(z.string()).describe('The jobs that run again, this one for its reduce'),
    run: z.string().nullable().describe('The run that does it, which is a new one if the named run had ended'),
  }),
} as const;

async function edit(services: Services, request: EditRequest): Promise<z.infer<typeof changing.output>> {
  const { run = null, ...result } = await editSubtasks(services, request);
  return { ...result, run };
}

export const rerunSubtasks = operation({
  ...changing,
  summary: 'Run some subtasks again, or all that failed, and then the reduce and the jobs after it',
  path: '/runs/{run}/subtasks/rerun',
  input: change.extend({
    ids: ids.optional(),
    failed: z.boolean().optional().describe('All that failed, less those in doubt'),
  }),
  handle(services, { failed = false, ...request }, actor) {
    if (failed === (request.ids !== undefined)) throw invalid('Name the subtasks, or ask for all that failed.', 'ids');
    return edit(services, { ...request, action: 'rerun', by: actor.name });
  },
});

export const markSubtasks = operation({
  ...changing,
  summary: 'Count subtasks as succeeded without running them',
  path: '/runs/{run}/subtasks/mark',
  input: change,
  handle: (services, request, actor) => edit(services, { ...request, action: 'mark', by: actor.name }),
});

export const stopSubtasks = operation({
  ...changing,
  summary: 'Stop subtasks that are queued or running',
  path: '/runs/{run}/subtasks/stop',
  input: change,
  handle: (services, request, actor) => edit(services, { ...request, action: 'stop', by: actor.name }),
});
