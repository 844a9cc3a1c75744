import type { AdmissionFacts } from '../model/admission.js';
import type { JobNode } from '../model/graph.js';
import { currentJob, type JobRecord } from '../model/records.js';
import { slotsOf } from '../model/run-settings.js';
import { ABSENT } from '../ports/store.js';
import { jobKey, readSlots, type Slots } from '../store/jobs.js';
import { readCondition } from './condition.js';
import { holdBehindEarlierRuns } from './earlier-runs.js';
import { isLive } from './lease.js';
import type { Pass } from './pass.js';

export interface Facts extends AdmissionFacts {
  /** The version of the job's record that the facts rest on. */
  version: number;
  slots: Slots | undefined;
}

/** An embedded flow does no work of its own, so it takes no slot. */
export function usesSlot(pass: Pass, node: JobNode): boolean {
  return slotsOf(pass) !== undefined && node.spec.kind !== 'embed';
}

/** Reads all that admission needs to know of one job. */
export async function readFacts(pass: Pass, node: JobNode): Promise<Facts> {
  const { services, run } = pass;
  const nodes = node.enclosing ? [node, ...node.parents, node.enclosing] : [node, ...node.parents];
  const items = await services.store.getMany<JobRecord>(nodes.map(({ index }) => jobKey(run.id, index)));
  const slots = usesSlot(pass, node) ? await readSlots(services.store, run, pass.graph) : undefined;
  const [job, ...parents] = items.map((item) => currentJob(item?.data, run)) as [JobRecord, ...JobRecord[]];
  const enclosing = node.enclosing && parents.pop();
  const { condition } = node.spec;
  return {
    run,
    node,
    job,
    version: items[0]?.version ?? ABSENT,
    parents,
    enclosing,
    slots,
    earlier: run.behind || run.follows ? await holdBehindEarlierRuns(pass, node, job) : undefined,
    leaseIsLive: isLive(services, job.lease),
    slotIsFree: !slots || slots.jobs.length < (slotsOf(pass) as number) || slots.jobs.includes(node.index),
    unmet: condition !== undefined && job.status === 'READY' && !(await readCondition(pass, node, condition)),
    now: services.clock.now(),
  };
}
