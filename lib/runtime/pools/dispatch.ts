import type { Hold } from '../../model/admission.js';
import { formatDuration } from '../../model/duration.js';
import type { Failure } from '../../model/errors.js';
import type { JobNode } from '../../model/graph.js';
import { poolOf, type Queued, type Ticket } from '../../model/pools.js';
import type { Key, Write } from '../../ports/store.js';
import type { Pass } from '../pass.js';

/*
 * The runner's side of a pool. Where it would take a lease, it marks the record as queued, sends the ids and parks.
 * A worker makes the same conditional write that the runner would have made, and wakes the state when it is done.
 */

type WithoutRun<T> = T extends unknown ? Omit<T, 'run'> : never;
export type PoolStep = WithoutRun<Ticket>;

/** The pool to which this process must hand the step, if any. */
export function poolFor({ services }: Pass, node: JobNode, op: Ticket['op']): string | undefined {
  return services.queues && poolOf(node.spec, op);
}

/** Why queued work is to fail, if it has waited too long. */
export function queueFailure({ services }: Pass, node: JobNode, queued: Queued | undefined): Failure | undefined {
  const { queueTimeout } = node.spec;
  if (!queued || queueTimeout === undefined || services.clock.now() < queued.at + queueTimeout) return undefined;
  const message = `No worker of pool "${queued.pool}" took the work within its queueTimeout of ${formatDuration(queueTimeout)}.`;
  return { code: 'QueueTimeout', message, permanent: true };
}

export function isWaiting(pass: Pass, node: JobNode, queued: Queued | undefined): queued is Queued {
  return queued !== undefined && !queueFailure(pass, node, queued);
}

/** A queued job waits under the same topic as a running one, so its waiter is filed once. */
export function holdInQueue(pass: Pass, node: JobNode, queued: Queued | undefined): Hold | undefined {
  return isWaiting(pass, node, queued) ? { on: 'job', job: node.index } : undefined;
}

/** Marks a record that is still at `version`, and tells the pool. If the message is lost, the sweep sends another. */
export async function enqueue(
  pass: Pass,
  step: PoolStep,
  { key, record, version, along = [] }: { key: Key; record: object; version: number; along?: Write[] },
): Promise<void> {
  const { store, queues, clock, report } = pass.services;
  const node = pass.graph.at(step.job);
  const pool = poolOf(node.spec, step.op) as string;
  const hasSpot = queues?.pools.some(({ name, spot }) => name === pool && spot) === true;
  const queued: Queued = { pool, steady: hasSpot && node.spec.spot === false, at: clock.now(), sentAt: clock.now() };
  if (await store.write([{ put: key, data: { ...record, queued }, expect: version }, ...along]))
    await queues?.send(queued, { run: pass.run.id, ...step }).catch(report);
}
