import { resolve } from 'node:path';
import { type Client, localActor, localClient } from '../api/client.js';
import { registerProject } from '../control/register.js';
import { tendRun } from '../control/tend.js';
import { hasData, type LocalOptions, openLocal } from '../local/engine.js';
import { Refusal } from '../model/errors.js';
import { type Cancel, repeat } from '../ports/clock.js';
import type { LoadedProject } from '../project/load.js';
import { getProject } from '../store/projects.js';
import { getRun } from '../store/runs.js';
import type { CommonOptions } from './usage/define.js';

const TEND_MS = 1000;
export const NO_DATA = 'NoData';

/** Where a command's work is done. */
export interface Connection extends Client {
  register(project: LoadedProject, path: string): Promise<void>;
  /** Where on this machine a project was last loaded from. */
  pathOf(project: string): Promise<string | undefined>;
  /** Sees to it that the run moves, until cancelled. A server does this by itself. */
  keepMoving(run: string): Cancel;
  /** Takes the run over if the process that had it is gone. Says whether this process must stay until the run ends. */
  adopt(run: string): Promise<boolean>;
  close(): Promise<void>;
}

function connectLocally(options: LocalOptions): Connection {
  const engine = openLocal(options);
  const { services, machines } = engine;
  return {
    ...localClient(services),
    async register(project, path) {
      await registerProject(services, { ...project, path: resolve(path), by: localActor().name });
    },
    pathOf: async (project) => (await getProject(services.store, project)).path,
    keepMoving: (run) => repeat(services.clock, TEND_MS, () => tendRun(services, run), services.report),
    async adopt(run) {
      await tendRun(services, run);
      const { data } = await getRun(services.store, run);
      return !data.ended && machines.hostsRun(run);
    },
    close: () => engine.close(),
  };
}

/** Opens a connection for the length of `work`. Only a command that stores something may `create` the data folder. */
export async function withConnection<T>(
  options: CommonOptions & Pick<LocalOptions, 'workbench'> & { create?: boolean },
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  const { data, workbench, create } = options;
  if (!create && !hasData(data))
    throw new Refusal(
      'notFound',
      NO_DATA,
      `There is no data in "${data}" yet. Run a flow first, or name the folder with --data.`,
    );
  const connection = connectLocally({ data, workbench });
  try {
    return await work(connection);
  } finally {
    await connection.close();
  }
}
