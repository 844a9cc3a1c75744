import { conflict } from '../model/errors.js';
import type { ProjectRecord } from '../model/records.js';
import type { Item } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { prepareDeclared } from '../schedules/declared.js';
import { findProject, getProject } from '../store/projects.js';
import { latestKey } from '../store/registrations.js';
import { unfinishedRuns } from '../store/runs.js';
import { checkOwner } from './register.js';

/**
 * Takes a project off the list, so that nothing more of it starts. Its runs and instances stay: if it is deployed
 * again, work that was complete must still be refused.
 */
export async function removeProject(
  services: Services,
  name: string,
  owner: ProjectRecord['owner'] = 'api',
): Promise<ProjectRecord> {
  const { store } = services;
  for (;;) {
    const item: Item<ProjectRecord> | undefined = await findProject(store, name);
    const project = item?.data ?? (await getProject(store, name));
    checkOwner(project, owner);
    const [live, ...others] = await unfinishedRuns(store, name);
    if (live) {
      const which = others.length > 0 ? `${others.length + 1} unfinished runs, such as` : 'an unfinished run,';
      throw conflict('ProjectBusy', `Project "${name}" has ${which} ${live}. Kill it or let it end first.`, live);
    }
    if (!item) continue;
    const gone = [
      { delete: { pk: item.pk, sk: item.sk }, expect: item.version },
      // No registration has this id, so one that is under way gives up.
      { put: latestKey(name), data: 'deleted' },
    ];
    const schedules = await prepareDeclared(services, { name, flows: [] });
    if (!(await store.write([...gone, ...schedules.along]))) continue;
    await schedules.apply();
    return project;
  }
}
