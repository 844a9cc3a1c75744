import { parseDuration } from '../model/duration.js';
import type { FlowGraph } from '../model/graph.js';
import { usesPools } from '../model/pools.js';
import { mergeNotify } from '../model/recipients.js';
import type { JobRecord, RunRecord } from '../model/records.js';
import type { Notify, SlaRule } from '../model/schedule-spec.js';
import { isBad } from '../model/status.js';
import type { Write } from '../ports/store.js';
import { putErrand } from '../store/errands.js';
import { successKey } from '../store/schedules.js';
import type { Pass } from './pass.js';

/* What a run owes to others. A run with no recipients, SLA or scheduled date adds no read or write here. */

export function notifyOf(run: RunRecord, graph: FlowGraph): Notify {
  return mergeNotify(graph.spec.notify, run.notify) ?? {};
}

export function slaOf(run: RunRecord, graph: FlowGraph): (SlaRule & { ms: number })[] {
  // A restart inherits rules, and its newer code may have lost their job.
  return [...(graph.spec.sla ?? []), ...(run.sla ?? [])]
    .filter(({ job }) => job === undefined || graph.find(job))
    .map((rule) => ({ ...rule, ms: parseDuration(rule.within) as number }));
}

export function toldOfEnd(run: RunRecord, graph: FlowGraph): string[] {
  const { success = [], failure, firstFailure = [] } = notifyOf(run, graph);
  if (run.ended?.status === 'SUCCEEDED') return success;
  // Those who hear of the first failure in place of the end would hear nothing of a run that was only killed.
  return failure?.length === 0 && !run.failed ? firstFailure : (failure ?? []);
}

/** To be written with the run's failure mark. `run` is the header without it. */
export function owedOnFailure(run: RunRecord, graph: FlowGraph, now: number): Write[] {
  if (run.failed || !notifyOf(run, graph).firstFailure?.length) return [];
  return [putErrand({ kind: 'firstFailure', project: run.project, id: `${run.id}/${run.epoch}`, run: run.id }, now)];
}

/** To be written with the run's end. */
export function owedOnEnd(run: RunRecord, graph: FlowGraph, now: number): Write[] {
  const { project, id, scheduled } = run;
  const writes: Write[] = [];
  if (toldOfEnd(run, graph).length > 0) writes.push(putErrand({ kind: 'ended', project, id, run: id }, now));
  if (run.sla || graph.spec.sla) writes.push(putErrand({ kind: 'sla', project, id, run: id }, now));
  if (scheduled && run.ended?.status === 'SUCCEEDED') writes.push(...owedOnSuccess(run, scheduled.date, now));
  return writes;
}

/** Says that a flow has succeeded for a date, and has the flows that wait for that started. */
export function owedOnSuccess(run: Pick<RunRecord, 'project' | 'flow' | 'id'>, date: string, now: number): Write[] {
  const { project, flow, id } = run;
  return [
    { put: successKey(run, date), data: id },
    putErrand({ kind: 'succeeded', project, id: `${id}/${date}`, flow, date }, now),
  ];
}

/** Gives up what the run holds on this machine: its copy of an Azkaban project, and its stay in any pool. */
export async function vacate(pass: Pass, jobs: readonly JobRecord[]): Promise<void> {
  const { services, run, graph } = pass;
  // With no bad job there is none to retry, and a restart cannot begin before the end is written.
  if (graph.spec.azkaban && !run.ended && !jobs.some((job) => isBad(job.status)))
    await services.workspaces.tidy?.(run).catch(services.report);
  if (usesPools(graph.spec)) await services.site?.release(pass);
}
