import type { InstanceRecord, RunRecord } from '../model/records.js';
import type { Item, Store } from '../ports/store.js';
import { getInstance, getRun } from './runs.js';

export interface Instance {
  record: Item<InstanceRecord>;
  latest: Item<RunRecord>;
}

/** The instance that a stored run belongs to. A change to it must expect the version of `record`. */
export async function instanceOf(store: Store, run: RunRecord): Promise<Instance> {
  const record = (await getInstance(store, run)) as Item<InstanceRecord>;
  return { record, latest: await getRun(store, record.data.latestRun) };
}

/** A run and the earlier runs of its instance, newest first. */
export async function* runsBackFrom(store: Store, first: RunRecord): AsyncGenerator<RunRecord> {
  let run = first;
  yield run;
  while (run.restartOf !== undefined) {
    run = (await getRun(store, run.restartOf)).data;
    yield run;
  }
}
