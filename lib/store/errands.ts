import type { ScheduleRef } from '../ports/alarms.js';
import type { Item, Store, Write } from '../ports/store.js';
import { dueKey } from './keys.js';

/**
 * Work that must follow a change, written in that change's transaction and deleted when it is done. So a crash between
 * the two loses nothing, and a runner that may reach only its own project leaves the rest to the sweep.
 */
export type Errand = { project: string; id: string } & (
  | { kind: 'firstFailure'; run: string }
  | { kind: 'ended'; run: string }
  | { kind: 'sla'; run: string }
  | { kind: 'succeeded'; flow: string; date: string }
  | { kind: 'declare' }
  | { kind: 'alarm'; schedule: ScheduleRef }
);

export type ErrandOf<Kind extends Errand['kind']> = Extract<Errand, { kind: Kind }>;

export function errandsOf(project: string): string {
  return `${project}/errands`;
}

export function putErrand(errand: Errand, dueAt: number, expect?: number): Write {
  const { project, kind, id } = errand;
  return {
    put: { pk: errandsOf(project), sk: `${kind}/${id}` },
    data: errand,
    indexes: { due: dueKey(dueAt, kind, `${project}/${id}`) },
    expect,
  };
}

/** Of two that finish one errand, only one makes the transaction that holds this. */
export function finished({ pk, sk, version }: Item<Errand>): Write {
  return { delete: { pk, sk }, expect: version };
}

export function dropErrand(store: Store, { project, kind, id }: Errand): Promise<boolean> {
  return store.write([{ delete: { pk: errandsOf(project), sk: `${kind}/${id}` } }]);
}
