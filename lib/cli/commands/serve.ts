import { once } from 'node:events';
import { resolve } from 'node:path';
import { checkTokenText } from '../../api/address.js';
import { localActor } from '../../api/client.js';
import { registerProject } from '../../control/register.js';
import { newToken } from '../../control/tokens.js';
import { type LocalEngine, openLocal } from '../../local/engine.js';
import { startServer } from '../../local/server.js';
import { note, print } from '../output.js';
import { loadValidProject, withWorkbench } from '../project.js';
import type { CommonOptions } from '../usage/define.js';

const QUIET_STOP_MS = 200;

interface ServeOptions extends CommonOptions {
  port: number;
  project?: string;
}

function announce(url: string, token: string, given: boolean, { json, data }: ServeOptions): void {
  // Output that is not a terminal is someone's log, and whoever set the token has it already.
  const link = given && !process.stdout.isTTY ? `${url}/` : `${url}/#token=${encodeURIComponent(token)}`;
  if (json) print(JSON.stringify({ url, link }));
  else print(`Millrace is serving ${url} from ${resolve(data)}\nSign in: ${link}`);
}

function stopSignal(): Promise<unknown> {
  return Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
}

/** A job that is cut off is in doubt, so an ordinary stop must not do that. */
async function letJobsEnd(engine: LocalEngine): Promise<void> {
  const message = 'Waiting for running jobs to end. Press Ctrl-C again to stop now, which leaves them in doubt.';
  const cancel = engine.services.clock.after(QUIET_STOP_MS, () => note(message));
  await Promise.race([engine.drain(), stopSignal()]);
  cancel();
}

export async function serve(path: string | undefined, options: ServeOptions): Promise<void> {
  const given = process.env.MILLRACE_TOKEN?.trim();
  if (given) checkTokenText(given);
  const adminToken = given || newToken();
  const project =
    path === undefined
      ? undefined
      : { ...(await withWorkbench((bench) => loadValidProject(path, bench, options.project))), path: resolve(path) };
  const engine = openLocal({ data: options.data });
  try {
    if (project) await registerProject(engine.services, { ...project, by: localActor().name });
    const server = await startServer(engine.services, { port: options.port, adminToken });
    const stopped = stopSignal();
    announce(server.url, adminToken, Boolean(given), options);
    await stopped;
    await letJobsEnd(engine);
    await server.close();
  } finally {
    await engine.close();
  }
}
