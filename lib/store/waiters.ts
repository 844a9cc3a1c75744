import type { Hold } from '../model/admission.js';
import type { StepEvent } from '../model/events.js';
import { type Item, type Key, type Page, queryAll, type Store } from '../ports/store.js';
import { runPartition } from './keys.js';

/** A parked state. It is filed under what it waits for, in the run that will provide it. */
export interface Waiter {
  step: StepEvent & { token: string };
  hold: Hold;
}

export function topicOf(hold: Hold): string {
  if (hold.on === 'job') return `wait/job-${hold.job}/`;
  return hold.on === 'worker' ? `wait/worker-${hold.job}-${hold.worker}/` : `wait/${hold.on}/`;
}

/** `id` is unique and sorts by time, so waiters are woken in order and removing one needs no condition. */
export function waiterKey({ step, hold }: Waiter, id: string): Key {
  return { pk: runPartition(('run' in hold && hold.run) || step.at.run), sk: topicOf(hold) + id };
}

export function waitersOn(
  store: Store,
  run: string,
  hold: Hold,
  page: { limit?: number; cursor?: string | undefined },
): Promise<Page<Item<Waiter>>> {
  return store.query({ pk: runPartition(run), prefix: topicOf(hold), ...page });
}

export function allWaiters(store: Store, run: string): Promise<Item<Waiter>[]> {
  return queryAll(store, { pk: runPartition(run), prefix: 'wait/' });
}
