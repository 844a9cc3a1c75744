import { runIdOf, sortablePartOf } from '../model/ids.js';
import { type RunRecord, runStatus } from '../model/records.js';
import { isBad, isFinal, type RunStatus } from '../model/status.js';
import { decodeCursor, encodeCursor, type Page, type Query, queryAll, type Store } from '../ports/store.js';
import { dueKey } from './keys.js';
import { type ActiveMarker, BAD_RUNS, type RunFilter, runKey, runSource, unfinishedRuns } from './runs.js';

/** A search that has read this many runs gives what it has, with a cursor. */
const MOST_READ = 2000;
const READ_AT_ONCE = 200;

/** Gives the next runs, newest first, below a sortable id. */
type Reader = (below: string | undefined, limit: number) => Promise<{ runs: RunRecord[]; more: boolean }>;

/** The ids of unfinished runs, newest first. It reads no run that has ended. */
export async function liveRuns(store: Store, { project, flow }: RunFilter): Promise<string[]> {
  const { pk, sk: prefix } = dueKey(0, 'run', '');
  const ids =
    project === undefined
      ? (await queryAll<ActiveMarker>(store, { index: 'due', pk, prefix })).map(({ data }) => data.run)
      : await unfinishedRuns(store, project, flow);
  return ids.sort((a, b) => (sortablePartOf(a) < sortablePartOf(b) ? 1 : -1));
}

export async function getRuns(store: Store, ids: string[]): Promise<RunRecord[]> {
  return (await store.getMany<RunRecord>(ids.map(runKey))).flatMap((item) => item?.data ?? []);
}

function amongIds(store: Store, ids: string[]): Reader {
  return async (below, limit) => {
    const left = below === undefined ? ids : ids.filter((id) => sortablePartOf(id) < below);
    return { runs: await getRuns(store, left.slice(0, limit)), more: left.length > limit };
  };
}

function alongList(store: Store, source: Query, project: string | undefined): Reader {
  return async (sortable, limit) => {
    const below = sortable && !source.index ? runIdOf(project as string, sortable) : sortable;
    let cursor: string | undefined;
    for (;;) {
      const page = await store.query<RunRecord>({ ...source, descending: true, below, limit, cursor });
      cursor = page.cursor;
      if (page.items.length > 0 || cursor === undefined)
        return { runs: page.items.map(({ data }) => data), more: cursor !== undefined };
    }
  };
}

/** The shortest list that holds every run with these statuses. */
async function readerFor(store: Store, filter: RunFilter, statuses: readonly RunStatus[]): Promise<Reader> {
  if (!statuses.some(isFinal)) return amongIds(store, await liveRuns(store, filter));
  const source = statuses.every(isBad) && filter.flow === undefined ? BAD_RUNS : runSource(filter);
  return alongList(store, source, filter.project);
}

/** Runs with any of the statuses, newest first. */
export async function searchRuns(
  store: Store,
  filter: RunFilter & { limit: number },
  statuses: readonly RunStatus[],
): Promise<Page<RunRecord>> {
  const { project, limit, cursor } = filter;
  const read = await readerFor(store, filter, statuses);
  const items: RunRecord[] = [];
  let below = cursor === undefined ? undefined : decodeCursor(cursor, 1)[0];
  for (let asked = 0, size = limit; asked < MOST_READ && items.length < limit; asked += size, size = READ_AT_ONCE) {
    const { runs, more } = await read(below, size);
    for (const run of runs) {
      if (items.length === limit) return { items, cursor: encodeCursor([below as string]) };
      if (statuses.includes(runStatus(run)) && (project ?? run.project) === run.project) items.push(run);
      below = sortablePartOf(run.id);
    }
    if (!more) return { items };
  }
  return { items, cursor: below && encodeCursor([below]) };
}
