import { resolve } from 'node:path';
import { localActor, localClient } from '../api/client.js';
import { tendRun } from '../control/tend.js';
import { registerProject } from '../deploy/register.js';
import { asIfRegistered } from '../deploy/rehearsal.js';
import { Attendant } from '../local/attendant.js';
import { hasData, type LocalOptions, openLocal } from '../local/engine.js';
import { Refusal } from '../model/errors.js';
import { getProject } from '../store/projects.js';
import { getRun } from '../store/runs.js';
import { type Connection, NO_DATA } from './connection.js';

export function connectLocally(options: LocalOptions, create: boolean): Connection {
  if (!create && !hasData(options.data))
    throw new Refusal(
      'notFound',
      NO_DATA,
      `There is no data in "${options.data}" yet. Run a flow first, or name a folder with --data or a server with --url.`,
    );
  const engine = openLocal(options);
  const { services, machines } = engine;
  const attendant = new Attendant(services);
  return {
    ...localClient(services),
    remote: false,
    async register(project, path) {
      return (await registerProject(services, { ...project, path: resolve(path), by: localActor().name })).version;
    },
    async sourceOf(project) {
      const { path, version } = await getProject(services.store, project);
      if (path === undefined) return undefined;
      return { path, version, rehearse: async (loaded) => localClient(await asIfRegistered(services, loaded)) };
    },
    keepMoving: (run) => attendant.keepMoving(run),
    keepBackfilling: (backfill) => attendant.keepBackfilling(backfill),
    async adopt(run) {
      await tendRun(services, run);
      const { data } = await getRun(services.store, run);
      return !data.ended && machines.hostsRun(run);
    },
    close: () => attendant.finish().then(() => engine.close()),
  };
}
