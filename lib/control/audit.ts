import { runIdOf, sortablePartOf } from '../model/ids.js';
import type { JsonObject } from '../model/json.js';
import type { RunRecord } from '../model/records.js';
import type { Page, Query, Store, Write } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { type AuditRecord, type AuditScope, auditSource, projectOf, putAudit } from '../store/audit.js';
import { getRun } from '../store/runs.js';

const LONGEST_DETAIL = 4000;

export interface Deed extends AuditScope {
  by: string;
  action: string;
  details?: object | undefined;
}

function shortened(details: object): JsonObject {
  const set = Object.entries(details).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    set.map(([name, value]) => {
      const text = JSON.stringify(value);
      return [name, text.length > LONGEST_DETAIL ? `${text.slice(0, LONGEST_DETAIL)}…` : value];
    }),
  );
}

/** The record as a write, to go in the transaction that does the deed. */
export function auditWrite({ clock, newId }: Services, { details = {}, ...deed }: Deed): Write {
  return putAudit({ ...deed, id: newId(), at: clock.now(), project: projectOf(deed), details: shortened(details) });
}

/** Records what has been done. It never fails: the caller would take that to mean that the deed was not done. */
export async function recordAudit(services: Services, deed: Deed): Promise<void> {
  await services.store.write([auditWrite(services, deed)]).catch(services.report);
}

function launchOf({ id, launchedAt, launchedBy, project, flow, params }: RunRecord): AuditRecord {
  const details = shortened({ flow, params });
  return { id: sortablePartOf(id), at: launchedAt, by: launchedBy, action: 'runs.launch', project, run: id, details };
}

async function readNewest<T>(store: Store, query: Query & { limit: number }): Promise<T[]> {
  const found: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await store.query<T>({ ...query, descending: true, limit: query.limit - found.length, cursor });
    found.push(...page.items.map(({ data }) => data));
    cursor = page.cursor;
  } while (cursor !== undefined && found.length < query.limit);
  return found;
}

async function readLaunches(store: Store, { project, run }: AuditScope, limit: number, below?: string) {
  if (run !== undefined)
    return below !== undefined && sortablePartOf(run) >= below ? [] : [(await getRun(store, run)).data];
  const source: Query =
    project === undefined
      ? { index: 'timeline', pk: '#runs', below }
      : { pk: `${project}/runs`, below: below && runIdOf(project, below) };
  return readNewest<RunRecord>(store, { ...source, limit });
}

/** Newest first, with the launches merged in from the runs. */
export async function readAudit(
  store: Store,
  { limit, cursor: below, ...scope }: AuditScope & { limit: number; cursor?: string | undefined },
): Promise<Page<AuditRecord>> {
  const [deeds, runs] = await Promise.all([
    readNewest<AuditRecord>(store, { ...auditSource(scope), limit: limit + 1, below }),
    readLaunches(store, scope, limit + 1, below),
  ]);
  const merged = [...deeds, ...runs.map(launchOf)].sort((a, b) => (a.id < b.id ? 1 : -1));
  const items = merged.slice(0, limit);
  return { items, cursor: merged.length > limit ? items.at(-1)?.id : undefined };
}
