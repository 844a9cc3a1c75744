import type { JsonObject } from '../../model/json.js';
import { POOL, type PoolTask, type RunTaskContext, type StartContext } from '../../sdk/pool.js';
import { logTo } from '../entries/context.js';
import { shellLine, textOf } from '../entries/job.js';
import { paramsFor } from '../entries/params.js';
import { placeJobs } from '../entries/project.js';
import type { EntryScope } from '../entries/scope.js';
import { flowsOf, poolsAround } from './declared.js';

export type TaskName = 'start' | 'prepare' | 'release';

export interface TaskCall {
  task: TaskName;
  flow: string;
  run: string;
  params: JsonObject;
  worker: RunTaskContext<unknown>['worker'];
}

export type TaskHost = { exec(argv: string[]): Promise<void> };

async function perform<Ctx>({ host }: EntryScope<TaskHost>, task: PoolTask<Ctx> | undefined, ctx: () => Ctx) {
  if (typeof task === 'function') await task(ctx());
  else if (typeof task === 'string') await host.exec(shellLine(task));
  else if (task) await host.exec(task.map((part, at) => textOf(part, `Argument ${at}`)));
}

/** Runs a pool's start task, or the preparations or releases of a flow and of those that it embeds. */
export async function poolTask(scope: EntryScope<TaskHost>, call: TaskCall): Promise<void> {
  const { task, run, worker } = call;
  const flow = scope.project.flow(call.flow);
  const jobs = [...placeJobs(flow)];
  const common: StartContext = { worker, log: logTo(scope.write), signal: scope.signal() };
  if (task === 'start') {
    const pool = poolsAround(scope.project, flow, jobs).find(({ name }) => name === worker.pool);
    return perform(scope, pool?.[POOL].options.start, () => common);
  }
  for (const one of task === 'prepare' ? flowsOf(jobs) : flowsOf(jobs).reverse()) {
    const params = () => paramsFor(one, call.params) as Record<string, unknown>;
    await perform(scope, one.options[task], () => ({ ...common, worker, run, params: params() }));
  }
}
