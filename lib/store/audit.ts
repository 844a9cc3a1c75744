import { projectOfRun } from '../model/ids.js';
import type { JsonObject } from '../model/json.js';
import type { Query, Write } from '../ports/store.js';

/** One thing that someone did. A launch has none: its run says who launched it. */
export interface AuditRecord {
  /** Sorts by time, together with the ends of runs' ids. */
  id: string;
  at: number;
  by: string;
  /** Such as `runs.kill`. */
  action: string;
  project?: string | undefined;
  run?: string | undefined;
  details: JsonObject;
}

/** Outside every project's keys, so that no runner can change the record. */
const ALL = '#audit';

export function putAudit(data: AuditRecord): Write {
  const { id: sk, project, run } = data;
  const indexes = {
    ...(project !== undefined && { timeline: { pk: `${ALL}/project/${project}`, sk } }),
    ...(run !== undefined && { group: { pk: `${ALL}/run/${run}`, sk } }),
  };
  return { put: { pk: ALL, sk }, data, indexes };
}

export interface AuditScope {
  project?: string | undefined;
  run?: string | undefined;
}

export function auditSource({ project, run }: AuditScope): Query {
  if (run !== undefined) return { index: 'group', pk: `${ALL}/run/${run}` };
  return project === undefined ? { pk: ALL } : { index: 'timeline', pk: `${ALL}/project/${project}` };
}

export function projectOf({ project, run }: AuditScope): string | undefined {
  return project ?? (run === undefined ? undefined : projectOfRun(run));
}
