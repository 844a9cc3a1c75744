import { notFound } from '../model/errors.js';
import type { ProjectRecord } from '../model/records.js';
import type { Page, Query, Store } from '../ports/store.js';
import { ordinal } from './keys.js';
import { getProject } from './projects.js';

export function versionsOf(project: string): Query {
  return { pk: `${project}/project`, prefix: 'version/' };
}

/** Newest first. A deleted project keeps its versions, since its runs name them. */
export async function readVersions(
  store: Store,
  project: string,
  page: { limit: number; cursor?: string | undefined },
): Promise<Page<ProjectRecord>> {
  const query = { ...versionsOf(project), descending: true, ...page };
  const { items, cursor } = await store.query<ProjectRecord>(query);
  return { items: items.map(({ data }) => data), cursor };
}

/** The current version by default. */
export async function getVersion(store: Store, project: string, version: number | undefined): Promise<ProjectRecord> {
  if (version === undefined) return getProject(store, project);
  const item = await store.get<ProjectRecord>({ pk: `${project}/project`, sk: `version/${ordinal(version, 9)}` });
  if (item) return item.data;
  const newest = (await getProject(store, project)).version;
  throw notFound(`Project "${project}" has no version ${version}. Its newest is ${newest}.`);
}
