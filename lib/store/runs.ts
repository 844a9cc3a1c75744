import { notFound } from '../model/errors.js';
import { isRunId, nameKey, projectOfRun, sortablePartOf } from '../model/ids.js';
import type { InstanceRecord, RunRecord } from '../model/records.js';
import {
  ABSENT,
  type Item,
  type Key,
  type Page,
  type Query,
  queryAll,
  type Store,
  type Write,
} from '../ports/store.js';
import { dueKey, instancePartition } from './keys.js';
import { type RemovedRun, removedKey } from './retention.js';

export function runKey(run: string): Key {
  return { pk: `${projectOfRun(run)}/runs`, sk: run };
}

export async function getRun(store: Store, id: string): Promise<Item<RunRecord>> {
  const item = isRunId(id) ? await store.get<RunRecord>(runKey(id)) : undefined;
  if (item) return item;
  const ending = isRunId(id) ? (await store.get<RemovedRun>(removedKey(id)))?.data : undefined;
  throw notFound(
    ending
      ? `Run ${id} was removed by retention. Its instance had ended as ${ending.ended?.status}.`
      : `There is no run "${id}". "millrace runs" lists them.`,
  );
}

/** A run that an instance or a fire names: its header or, once retention has taken that, how its instance ended. */
export async function recallRun(store: Store, id: string): Promise<RunRecord | RemovedRun> {
  const item = (await store.get<RunRecord>(runKey(id))) ?? (await store.get<RemovedRun>(removedKey(id)));
  return (item ?? (await getRun(store, id))).data;
}

function flowGroup(project: string, flow: string): string {
  return `${project}/runs/${nameKey(flow)}`;
}

/** Runs that failed or were killed. A header is never due, so it has that index to spare, and a success pays nothing. */
export const BAD_RUNS = { index: 'due', pk: '#runs/bad' } as const;

export function putRun(run: RunRecord, expect: number): Write {
  const sk = sortablePartOf(run.id);
  const indexes = { timeline: { pk: '#runs', sk }, group: { pk: flowGroup(run.project, run.flow), sk } };
  const bad = run.ended !== undefined && run.ended.status !== 'SUCCEEDED';
  return {
    put: runKey(run.id),
    data: run,
    indexes: bad ? { ...indexes, due: { pk: BAD_RUNS.pk, sk } } : indexes,
    expect,
  };
}

/** Applies `change` to the newest header until the write holds. A change that returns undefined writes nothing. */
export async function updateRun(
  store: Store,
  id: string,
  change: (run: RunRecord) => RunRecord | undefined | Promise<RunRecord | undefined>,
  options?: { deferSync: boolean },
): Promise<RunRecord> {
  for (;;) {
    const { data, version } = await getRun(store, id);
    const changed = await change(data);
    if (!changed || (await store.write([putRun(changed, version)], options))) return changed ?? data;
  }
}

export interface RunFilter {
  project?: string | undefined;
  /** Needs `project`. */
  flow?: string | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
}

export function runSource({ project, flow }: RunFilter): Query {
  if (project === undefined) return { index: 'timeline', pk: '#runs' };
  return flow === undefined ? { pk: `${project}/runs` } : { index: 'group', pk: flowGroup(project, flow) };
}

/** Newest first. */
export async function listRuns(store: Store, { limit, cursor, ...filter }: RunFilter): Promise<Page<RunRecord>> {
  const page = await store.query<RunRecord>({ ...runSource(filter), descending: true, limit, cursor });
  return { items: page.items.map((item) => item.data), cursor: page.cursor };
}

/** Written with a run's launch and deleted with its end. It is how the sweep finds the run. */
export interface ActiveMarker {
  kind: 'run';
  run: string;
}

export function activeKey(run: RunRecord): Key {
  return { pk: `${run.project}/active`, sk: `${nameKey(run.flow)}/${run.id}` };
}

export function putActive(run: RunRecord): Write {
  const data: ActiveMarker = { kind: 'run', run: run.id };
  return { put: activeKey(run), data, indexes: { due: dueKey(0, 'run', run.id) } };
}

/** The ids of a project's or a flow's unfinished runs, read consistently. Those of one flow come oldest first. */
export async function unfinishedRuns(store: Store, project: string, flow?: string): Promise<string[]> {
  const markers = await queryAll<ActiveMarker>(store, {
    pk: `${project}/active`,
    prefix: flow === undefined ? '' : `${nameKey(flow)}/`,
  });
  return markers.map(({ data }) => data.run);
}

type InstanceRef = Pick<RunRecord, 'project' | 'flow'> & { instance: { key: string } };

export function instanceFolder({ project, flow, instance }: InstanceRef): string {
  return instancePartition(project, nameKey(flow), instance.key);
}

export function getInstance(store: Store, ref: InstanceRef): Promise<Item<InstanceRecord> | undefined> {
  return store.get({ pk: instanceFolder(ref), sk: 'instance' });
}

/** Makes `run` its instance's latest. Of two launches at once, only one finds the version that it expects. */
export function putInstance(run: RunRecord, before: Item<InstanceRecord> | undefined): Write {
  const data: InstanceRecord = { runs: run.instance.run, latestRun: run.id };
  return { put: { pk: instanceFolder(run), sk: 'instance' }, data, expect: before?.version ?? ABSENT };
}
