import { formatDuration } from '../model/duration.js';
import { enclosingFlows, type JobNode } from '../model/graph.js';
import type { JobRecord } from '../model/records.js';
import { jobKey } from '../store/jobs.js';
import { slaOf } from './aftermath.js';
import type { Pass } from './pass.js';
import type { TimeLimit } from './supervisor.js';

export function mayHaveOuterLimits({ run, graph }: Pass, node: JobNode): boolean {
  return Boolean(run.sla || graph.spec.sla || node.enclosing);
}

/** What stops an attempt besides its own `timeout`: that of each embedded flow around it, and each SLA that kills. */
export function outerLimits({ services, run, graph }: Pass, node: JobNode, job: JobRecord): Promise<TimeLimit[]> {
  const limit = async (bound: JobNode, ms: number, message: string): Promise<TimeLimit> => {
    const record = bound === node ? job : (await services.store.get<JobRecord>(jobKey(run.id, bound.index)))?.data;
    return { at: (record?.startedAt ?? services.clock.now()) + ms, message };
  };
  const around = enclosingFlows(node);
  const slas = slaOf(run, graph).flatMap(({ kill, job: name, ms, within }) => {
    const bound = kill && [node, ...around].find((other) => other.name === name);
    return bound ? limit(bound, ms, `"${name}" was killed by its SLA, as it had not finished within ${within}.`) : [];
  });
  const timeouts = around.flatMap((bound) => {
    const { timeout } = bound.spec;
    if (timeout === undefined) return [];
    return limit(bound, timeout, `The embedded flow "${bound.name}" passed its timeout of ${formatDuration(timeout)}.`);
  });
  return Promise.all([...slas, ...timeouts]);
}
