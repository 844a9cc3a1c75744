import { DescribeServicesCommand, type ECSClient, UpdateServiceCommand } from '@aws-sdk/client-ecs';
import type { PoolWorker } from '../model/pools.js';
import type { Services } from '../runtime/services.js';
import { readPoolWorkers } from '../store/pools.js';
import type { Fleet } from './pool-settings.js';

/** A worker stays this long after its last job, since a run's next job is seldom far behind. */
const LINGER_MS = 5 * 60_000;

/**
 * How many tasks a service should have. It is never fewer than those with work, and of the tasks that there are, ECS
 * stops only those that hold no protection.
 */
export function wantedTasks(fleet: Fleet, workers: readonly PoolWorker[], waiting: number, now: number): number {
  const live = workers.filter(({ steady, expiresAt }) => steady === fleet.steady && expiresAt > now);
  const kept = live.filter(({ onFargate, running, busyAt }) => onFargate && (running[0] || now - busyAt < LINGER_MS));
  const room = [...kept, ...live.filter(({ onFargate }) => !onFargate)]
    .filter(({ draining }) => !draining)
    .reduce((sum, { slots, running }) => sum + Math.max(0, slots - running.length), 0);
  const more = Math.ceil(Math.max(0, waiting - room) / fleet.slots);
  return Math.min(Math.max(kept.length + more, fleet.min), fleet.max);
}

/**
 * Sets each Fargate service's number of tasks. It asks SQS itself, since the metrics of a queue that has been idle
 * for hours, as before a nightly run, come up to 15 minutes late.
 */
export async function scaleFleets(services: Services, ecs: ECSClient, fleets: readonly Fleet[]): Promise<void> {
  const { store, queues, clock, report } = services;
  const scale = async (fleet: Fleet): Promise<void> => {
    const { cluster, service } = fleet;
    const [workers, count, described] = await Promise.all([
      readPoolWorkers(store, fleet.pool),
      queues?.count(fleet),
      ecs.send(new DescribeServicesCommand({ cluster, services: [service] })),
    ]);
    const desiredCount = wantedTasks(fleet, workers, count?.waiting ?? 0, clock.now());
    if (described.services?.[0]?.desiredCount !== desiredCount)
      await ecs.send(new UpdateServiceCommand({ cluster, service, desiredCount }));
  };
  await Promise.all(fleets.map((fleet) => scale(fleet).catch(report)));
}
